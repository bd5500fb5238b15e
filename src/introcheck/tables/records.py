"""JSON and JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from introcheck.core.errors import InputError
from introcheck.core.text import without_half_escapes
from .headers import HEADER_WITHIN
from .raw import BARE, CHUNK, Raw, Wanted, from_frame


def read_json(file: TextIO, path: Path, wanted: Wanted) -> Raw:
    try:
        content = json.loads(without_half_escapes(file.read()))
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":  # JSON Lines often goes by this name
            file.seek(0)
            return read_json_lines(file, path, wanted)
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


def read_json_lines(file: TextIO, path: Path, wanted: Wanted) -> Raw:
    def records(lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield number, json.loads(without_half_escapes(line))
            except json.JSONDecodeError as error:
                raise InputError(f"Row {number} of {path} is not JSON: {error.msg}. Mend that line.") from error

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
