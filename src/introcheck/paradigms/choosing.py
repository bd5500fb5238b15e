"""What the paradigms for served models share: prompts of whole turns, lettered options, and readable replies."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..evidence.answers import READABLE, choices, log_odds_of, option_mass, probability_of, spellings
from ..trials import Array, Message, conversation
from .stimuli.questions import LETTERS

YES_NO = (spellings("Yes"), spellings("No"))
DIGITS = [(str(digit), f" {digit}") for digit in range(10)]
ROUNDING = 3  # decimals of a log-odds that are more than the noise of batching


def dialogue(instructions: str, examples: Sequence[Sequence[str]], *turns: str) -> list[Message]:
    """Worked examples teach the form of a reply. No reply is opened, since servers differ on going on from one."""
    first, *rest = *(turn for example in examples for turn in example), *turns
    return conversation(f"{instructions}\n\n{first}", *rest)


def lettered(text: str, options: Sequence[str]) -> str:
    return "\n".join([f"Question: {text}", *(f"{x}. {option}" for x, option in zip(LETTERS, options, strict=False))])


def letters(count: int) -> list[tuple[str, ...]]:
    return [(letter, f" {letter}") for letter in LETTERS[:count]]


def by_item(table: pd.DataFrame) -> pd.DataFrame:
    """A stage with no trials has no tags, and is given an empty index."""
    return table.set_index("item") if len(table) else table


def chosen(table: pd.DataFrame) -> pd.Series:
    return pd.Series(choices(table), table.index, dtype=float)


def expected(table: pd.DataFrame, worth: Sequence[float] | Array) -> Array:
    """For each row, the options' worth averaged over their probabilities. NaN where there is no answer."""
    return np.asarray(np.dot(worth, [probability_of(table, [option] * len(table)) for option in range(len(worth))]))


def log_odds(table: pd.DataFrame, option: int = 0) -> pd.Series:
    """NaN where there is no answer."""
    with np.errstate(invalid="ignore"):
        odds = log_odds_of(table, [option] * len(table)).round(ROUNDING)
    return pd.Series(odds, table.index, dtype=float).where(option_mass(table) >= READABLE)


def first_lines(table: pd.DataFrame, whole: bool = True) -> pd.Series:
    """The first line of each reply. It is None if empty or, with `whole`, if the limit on length cut it."""

    def line(text: object, cut_off: bool) -> str | None:
        first, ended, _ = text.lstrip().partition("\n") if isinstance(text, str) else ("", "", "")
        return first.strip() if first.strip() and (ended or not (cut_off and whole)) else None

    return pd.Series(list(map(line, table["text"], table.get("cut_off", ()))), table.index, dtype=object)
