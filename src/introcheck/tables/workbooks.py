"""Excel workbooks."""

import warnings
from pathlib import Path

import pandas as pd

from introcheck.core.errors import InputError
from .headers import HEADER_WITHIN, header_at, refuse_item_as_header
from .raw import MOST_BYTES_AT_ONCE, Raw, Wanted, narrowed, positions, small_enough_unpacked


def read_workbook(path: Path, wanted: Wanted) -> Raw:
    small_enough_unpacked(path, MOST_BYTES_AT_ONCE)
    sheets = _sheets(path)
    tops = {name: sheet.head(HEADER_WITHIN).to_numpy().tolist() or [[]] for name, sheet in sheets.items()}
    found = {name: header_at(rows, wanted) for name, rows in tops.items()}
    columns = {name: positions(rows[found[name]], wanted) for name, rows in tops.items()}
    most = max(map(len, columns.values()))
    best, *rivals = [name for name in sheets if len(columns[name]) == most]
    if most and rivals:
        raise InputError(f"The sheets {best!r} and {rivals[0]!r} of {path} both fit. Save the one you mean alone.")
    sheet, at = sheets[best], found[best]
    if most:
        refuse_item_as_header(tops[best], at, path)
    header = [str(cell) for cell in tops[best][at]]
    return Raw(header, narrowed(sheet.set_axis(sheet.index + 1).iloc[at + 1 :], header, wanted))


def _sheets(path: Path) -> dict[str, pd.DataFrame]:
    """A cell that is merged over several rows gives its value to each."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about styles, which do not matter here
        with pd.ExcelFile(path, engine="openpyxl", engine_kwargs={"read_only": False}) as file:
            sheets = pd.read_excel(file, sheet_name=None, header=None, dtype=object, na_filter=False)
            merged = {name: list(file.book[name].merged_cells.ranges) for name in sheets}
    for name, sheet in sheets.items():
        cells = sheet.to_numpy(dtype=object, copy=True)
        for span in merged[name]:
            first, column = span.min_row - 1, slice(span.min_col - 1, span.min_col)
            cells[first : span.max_row, column] = cells[first : first + 1, column]
        sheets[name] = pd.DataFrame(cells, dtype=object)
    return sheets
