"""The later parts of a huge stage are shelved: written to the run folder at once, and read only to list their trials.

Among the paradigm's tables, such a part is one row that names its file.
"""

import pandas as pd

FILE, ROWS = "shelved_in", "shelved_rows"


def pointer(file: str, table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({FILE: [file], ROWS: [len(table)]})


def file_of(table: pd.DataFrame) -> str | None:
    return str(table[FILE].iloc[0]) if list(table.columns) == [FILE, ROWS] else None


def rows_of(table: pd.DataFrame) -> int:
    """How many are on the shelf."""
    return int(table[ROWS].iloc[0]) if file_of(table) else 0
