"""Text with a separator between cells, and plain lists."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

import pandas as pd

from introcheck.core.errors import InputError
from .headers import HEADER_WITHIN, header_at, heads_a_list, likeness, refuse_item_as_header
from .raw import BARE, CHUNK, MEBIBYTE, Raw, Wanted, from_frame, narrowed

SPARE_COLUMNS = 2  # room for separators that trail a row


def read_delimited(file: TextIO, path: Path, wanted: Wanted, separators: str, may_be_list: bool = False) -> Raw:
    """The first of the `separators` wins where the header does not tell them apart."""
    lines = file.readlines(MEBIBYTE)
    file.seek(0)
    if may_be_list and wanted(next((line for line in lines if line.strip()), "")):
        separators = "\t"  # under a lone header, commas belong to the texts
    tops = {separator: _top_rows(lines, separator) for separator in separators}
    found = {separator: header_at(rows, wanted) for separator, (rows, _) in tops.items()}
    separator = max(separators, key=lambda mark: likeness(tops[mark][0][found[mark]], wanted))
    (rows, ends), at = tops[separator], found[separator]
    header, skipped = rows[at], ends[at]
    is_named = any(map(wanted, header))
    if may_be_list and not (is_named and heads_a_list(rows, at)):
        return from_frame(pd.DataFrame({BARE: file.read().split("\n")}), wanted, path)
    if not is_named:
        return Raw(header, pd.DataFrame())
    refuse_item_as_header(rows, at, path)
    for _ in range(skipped):
        file.readline()
    start = file.tell()
    quoting = _quoting(file.read(), lines[skipped - 1], separator, path, skipped + 1)
    file.seek(start)
    pieces = _pieces(file, separator, quoting, len(header), at + 2, path)
    cells = pd.concat([narrowed(piece, header, wanted) for piece in pieces])
    return Raw(header, cells, "," if separator == ";" else ".")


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


def _quoting(body: str, header: str, separator: str, path: Path, first_line: int) -> int:
    """Whether quotation marks enclose cells, or belong to the text. One that is left open would swallow rows."""
    if '"' not in body:
        return csv.QUOTE_MINIMAL

    def first_fault(within_quotes: str) -> int | None:
        mark = re.escape(separator)
        cell = rf' *+(?:"(?:{within_quotes}++|"")*+" *+|(?!")[^{mark}\n]*+)'
        sound = re.compile(rf"(?:{cell}(?:[{mark}\n]|\Z))*+").match(body)
        return sound.end() if sound and sound.end() < len(body) else None

    fault = first_fault('[^"]')
    tabs = header.count("\t")
    # Many programs write tabs with no quoting at all. Then every line is a whole row.
    if separator == "\t" and all(line.count("\t") == tabs for line in body.split("\n") if line.strip()):
        if fault is not None and '"' not in header:
            return csv.QUOTE_NONE
        if fault is None and tabs:
            fault = first_fault('[^"\n]')
    if fault is not None:
        line = first_line + body.count("\n", 0, fault)
        raise InputError(
            f"A cell on line {line} of {path} begins with a quotation mark, and does not end with its match. "
            "Put quotes round the whole cell, and double those inside it."
        )
    return csv.QUOTE_MINIMAL


def _pieces(
    file: TextIO, separator: str, quoting: int, width: int, first_row: int, path: Path
) -> Iterator[pd.DataFrame]:
    def too_wide(row: int) -> InputError:
        return InputError(
            f"Row {row} of {path} has more cells than the header. Put quotes round any cell that holds {separator!r}."
        )

    names = list(range(width + SPARE_COLUMNS))
    options = {"dtype": str, "na_filter": False, "skip_blank_lines": False, "skipinitialspace": True, "header": None}
    try:
        for piece in pd.read_csv(file, sep=separator, quoting=quoting, names=names, chunksize=CHUNK, **options):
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
