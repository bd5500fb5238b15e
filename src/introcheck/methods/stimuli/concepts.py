"""Concepts: one column, `concept`."""

import pandas as pd

from introcheck.tables import Source
from .common import FOLDER, read_stimulus_table, refuse_long

LONGEST = 100


def read(source: Source) -> pd.DataFrame:
    """A concept that appears twice, in any letter case, counts once."""
    roles = {"concept": ["concept", "word", "noun", "concepts", "words", "nouns"]}
    table = read_stimulus_table(source, roles, ["concept"], plain_list="concept")
    refuse_long(table, "concept", LONGEST)
    concepts = table.text("concept").astype(str)
    return concepts[~concepts.str.casefold().duplicated()].to_frame().reset_index(drop=True)


def built_in() -> pd.DataFrame:
    return read(FOLDER / "concepts.txt")
