"""Sentences to steer, and the model's copies of them."""

import pandas as pd

from ...lab import Lab
from ..stimuli import stimuli

LONGEST = 160  # characters; longer sentences are used only if the shorter run out
BYTES_PER_TOKEN = 3  # few enough that a copy of English text is not cut off


def draw_lines(lab: Lab, count: int) -> list[str]:
    """Each is one line. They repeat if there are too few."""
    texts = stimuli("sentences", lab.data)["text"].str.split().str.join(" ")
    lengths = texts.str.len()
    short = lab.rng("lines").permutation(texts[lengths <= max(LONGEST, lengths.nsmallest(count).max())].tolist())
    return [str(short[index % len(short)]) for index in range(count)]


def tokens_to_copy(text: str) -> int:
    return len(text.encode()) // BYTES_PER_TOKEN + 4


def copied(table: pd.DataFrame) -> pd.Series:
    """1 where the reply holds the row's `line`, in any letter case, and else 0."""
    found = [line.casefold() in text.casefold() for line, text in zip(table["line"], table["text"], strict=True)]
    return pd.Series(found, table.index, dtype=float)
