"""From a file to the wanted columns, raw. Each frame's index is the row number that its owner would see."""

import csv
import json
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from introcheck.core.errors import InputError, first_line

MEBIBYTE = 2**20
MOST_ROWS = 20_000_000
MOST_BYTES = 2048 * MEBIBYTE
MOST_BYTES_AT_ONCE = 256 * MEBIBYTE  # JSON and a workbook's sheets, unpacked, cannot be read in pieces
HEADER_WITHIN = 50  # rows
CHUNK = 50_000
SEPARATORS = ",;\t|"
SPARE_COLUMNS = 2  # room for separators that trail a row
ENCODING = "utf-8-sig"
BARE = "item"  # the column of a plain list

Wanted = Callable[[object], bool]


@dataclass(frozen=True)
class Raw:
    header: list[str]
    cells: pd.DataFrame  # the wanted columns, each under its position in the header
    decimal: str = "."


def read_file(path: Path, wanted: Wanted) -> Raw:
    reader = READERS.get(path.suffix.lower())
    if path.is_dir() or reader is None:
        raise InputError(f"{path} is not a table that can be read. Give a file that ends in {', '.join(READERS)}.")
    try:
        _within(path, path.stat().st_size, MOST_BYTES)
        return reader(path, wanted)
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 ('CSV UTF-8' in Excel) or xlsx.") from error
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (
        ValueError,
        OSError,
        KeyError,
        SyntaxError,
        RecursionError,
        csv.Error,
        zipfile.BadZipFile,
        pa.ArrowException,
    ) as error:
        raise InputError(f"Cannot read {path} as {path.suffix}: {first_line(error)}. Save it again.") from error


def from_frame(frame: pd.DataFrame, wanted: Wanted, name: object = "The table") -> Raw:
    _few_enough(name, len(frame))
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index()
    header = [str(column) for column in frame.columns]
    cells = frame.set_axis(range(len(header)), axis=1).set_axis(range(1, len(frame) + 1))
    return Raw(header, cells[_positions(header, wanted)])


def _within(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{path} holds {size // MEBIBYTE:,} MiB, past the limit of {limit // MEBIBYTE:,} MiB for its format. "
            "Keep only the columns needed, and save it as Parquet."
        )


def _few_enough(name: object, rows: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"{name} has more than the limit of {MOST_ROWS:,} rows. Split it, or take a sample.")


def _count_lines(path: Path) -> None:
    lines = -1
    with path.open("rb") as file:
        for block in iter(partial(file.read, 16 * MEBIBYTE), b""):
            lines += block.count(b"\n")
            _few_enough(path, lines)


def _positions(header: Sequence[object], wanted: Wanted) -> list[int]:
    return [position for position, name in enumerate(header) if wanted(name)]


def _likeness(row: Sequence[object], wanted: Wanted) -> tuple[int, int]:
    """A header names the most wanted columns. Failing that, it is the first row that is filled furthest."""
    return len(_positions(row, wanted)), sum(str(cell).strip() != "" for cell in row)


def _header_at(rows: Sequence[Sequence[object]], wanted: Wanted) -> int:
    return max(range(len(rows)), key=lambda index: _likeness(rows[index], wanted), default=0)


def _top_rows(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    reader, rows, ends = csv.reader(lines, delimiter=separator, skipinitialspace=True), [], []
    try:
        for row in islice(reader, HEADER_WITHIN):
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:  # the wrong separator, or a very long cell: the rows so far are enough
        pass
    return rows or [[]], ends or [0]


def _read_text(path: Path, wanted: Wanted) -> Raw:
    _count_lines(path)
    with path.open(encoding=ENCODING) as file:
        lines = file.readlines(MEBIBYTE)
        tops = {separator: _top_rows(lines, separator) for separator in SEPARATORS}
        found = {separator: _header_at(rows, wanted) for separator, (rows, _) in tops.items()}
        order = "\t" + SEPARATORS if path.suffix.lower() == ".tsv" else SEPARATORS
        separator = max(order, key=lambda mark: _likeness(tops[mark][0][found[mark]], wanted))
        (rows, ends), at = tops[separator], found[separator]
        header, skipped = rows[at], ends[at]
        file.seek(0)
        if not any(map(wanted, header)):
            if path.suffix.lower() == ".txt":
                return from_frame(pd.DataFrame({BARE: file.read().splitlines()}), wanted, path)
            return Raw(header, pd.DataFrame())
        for _ in range(skipped):
            file.readline()
        first_row = at + 2
        pieces = [piece[_positions(header, wanted)] for piece in _pieces(file, separator, len(header), first_row, path)]
    return Raw(header, pd.concat(pieces), "," if separator == ";" else ".")


def _pieces(file: Any, separator: str, width: int, first_row: int, path: Path) -> Iterator[pd.DataFrame]:
    def too_wide(row: int) -> InputError:
        return InputError(
            f"Row {row} of {path} has more cells than the header. Put quotes round any cell that holds {separator!r}."
        )

    options = {"dtype": str, "na_filter": False, "skip_blank_lines": False, "skipinitialspace": True}
    names = list(range(width + SPARE_COLUMNS))
    try:
        for piece in pd.read_csv(file, sep=separator, header=None, names=names, chunksize=CHUNK, **options):
            if len(piece) and not pd.api.types.is_integer_dtype(piece.index):  # extra cells were taken for an index
                raise too_wide(first_row)
            piece.index += first_row
            spilt = (piece[names[width:]].fillna("") != "").any(axis=1)
            if spilt.any():
                raise too_wide(spilt.idxmax())
            yield piece
    except pd.errors.ParserError as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise too_wide(first_row + int(line[1]) - 1) from error
        raise


def _read_workbook(path: Path, wanted: Wanted) -> Raw:
    with zipfile.ZipFile(path) as archive:
        _within(path, sum(entry.file_size for entry in archive.infolist()), MOST_BYTES_AT_ONCE)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about styles, which do not matter here
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    tables = {}
    for name, sheet in sheets.items():
        rows = sheet.head(HEADER_WITHIN).to_numpy().tolist() or [[]]
        at = _header_at(rows, wanted)
        cells = sheet.set_axis(sheet.index + 1).iloc[at + 1 :]
        tables[name] = Raw([str(cell) for cell in rows[at]], cells[_positions(rows[at], wanted)])
    most = max(table.cells.shape[1] for table in tables.values())
    best = [name for name, table in tables.items() if table.cells.shape[1] == most]
    if most and len(best) > 1:
        raise InputError(f"The sheets {best[0]!r} and {best[1]!r} of {path} both fit. Save the one you mean alone.")
    return tables[best[0]]


def _read_parquet(path: Path, wanted: Wanted) -> Raw:
    with pq.ParquetFile(path) as file:
        _few_enough(path, file.metadata.num_rows)
        # Without pandas' own metadata, a stored index is a column like any other.
        names = file.schema_arrow.names
        table = file.read(
            [name for name in names if wanted(name) or pa.types.is_struct(file.schema_arrow.field(name).type)]
        )
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    frame = table.to_pandas(ignore_metadata=True)
    return from_frame(frame.reindex(columns=list(dict.fromkeys([*names, *frame.columns]))), wanted, path)


def _read_json(path: Path, wanted: Wanted) -> Raw:
    _within(path, path.stat().st_size, MOST_BYTES_AT_ONCE)
    try:
        content = json.loads(path.read_text(encoding=ENCODING))
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":  # JSON Lines often goes by this name
            return _read_json_lines(path, wanted)
        raise
    if isinstance(content, dict):
        lists = [value for value in content.values() if isinstance(value, list)]
        if {"columns", "data"} <= set(content):
            return from_frame(pd.DataFrame(content["data"], columns=content["columns"], dtype=object), wanted, path)
        if len(lists) != 1 or not lists[0] or (any(map(wanted, content)) and not isinstance(lists[0][0], dict)):
            return from_frame(pd.DataFrame(content, dtype=object), wanted, path)
        content = lists[0]
    if not isinstance(content, list):
        raise InputError(f"{path} does not hold a table. Give a JSON list with one object for each row.")
    return _from_records(enumerate(content, 1), wanted)


def _read_json_lines(path: Path, wanted: Wanted) -> Raw:
    def records(lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield number, json.loads(line)
            except json.JSONDecodeError as error:
                raise InputError(f"Row {number} of {path} is not JSON: {error.msg}. Mend that line.") from error

    _count_lines(path)
    with path.open(encoding=ENCODING) as file:
        return _from_records(records(file), wanted)


def _from_records(numbered: Iterator[tuple[int, Any]], wanted: Wanted) -> Raw:
    header: dict[str, None] = {}
    pieces = [pd.DataFrame()]
    while chunk := dict(islice(numbered, CHUNK)):
        rows = [record if isinstance(record, dict) else {BARE: record} for record in chunk.values()]
        nested = any(isinstance(value, dict) for row in rows[:HEADER_WITHIN] for value in row.values())
        piece = pd.json_normalize(rows) if nested else pd.DataFrame(rows, dtype=object)
        header.update(dict.fromkeys(piece.columns))
        pieces.append(piece.set_axis(list(chunk))[list(filter(wanted, piece.columns))])
    names = list(header)
    return Raw(names, pd.concat(pieces).rename(columns=names.index))


READERS = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], _read_text),
    ".json": _read_json,
    **dict.fromkeys([".jsonl", ".ndjson"], _read_json_lines),
    ".parquet": _read_parquet,
    ".xlsx": _read_workbook,
}
