"""What every format gives: the wanted columns, untouched, under the row numbers that their owner would see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from introcheck.core.errors import InputError

MEBIBYTE = 2**20
MOST_ROWS = 20_000_000
MOST_BYTES = 2048 * MEBIBYTE
MOST_BYTES_AT_ONCE = 256 * MEBIBYTE  # JSON and a workbook's sheets take many times their size to parse
CHUNK = 50_000
BARE = "item"  # the column of a plain list

Wanted = Callable[[object], bool]


@dataclass(frozen=True)
class Raw:
    header: list[str]
    cells: pd.DataFrame  # the wanted columns, each under its position in the header
    decimal: str = "."


def from_frame(frame: pd.DataFrame, wanted: Wanted, name: object = "The table") -> Raw:
    few_enough(name, len(frame))
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index()
    header = [str(column) for column in frame.columns]
    cells = frame.set_axis(range(len(header)), axis=1).set_axis(range(1, len(frame) + 1))
    return Raw(header, cells[positions(header, wanted)])


def positions(header: Sequence[object], wanted: Wanted) -> list[int]:
    return [position for position, name in enumerate(header) if wanted(name)]


def small_enough(name: object, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{name} holds more than the limit of {limit // MEBIBYTE:,} MiB for its format. "
            "Keep only the columns needed, and save it as Parquet."
        )


def few_enough(name: object, rows: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"{name} has more than the limit of {MOST_ROWS:,} rows. Split it, or take a sample.")
