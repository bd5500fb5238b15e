"""The one reader of replies: from log-probabilities and text to outcomes. An unreadable answer is missing."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from introcheck.core.trials import Array
from introcheck.engine.store import Tables
from introcheck.evidence.answers import READABLE

ROUNDING = 3  # decimals of a log-odds that are more than the noise of batching


def stages(tables: Tables) -> dict[str, pd.DataFrame]:
    """The tables that have a row for each trial."""
    return {name: table for name, table in tables.items() if "key" in table and "logprobs" in table}


def scored(stage: pd.DataFrame) -> pd.DataFrame:
    """With each trial's outcome: the `mass` on its options, and whether that is enough to count as `answered`.

    If so, `chances` has each option's share, and `choice` the likeliest. `p` is the share of the option that the tag
    `option` names, or else of the first, and `odds` its log-odds, which is given however small the mass is.
    """
    mass, asked = option_mass(stage), stage[stage["logprobs"].map(len) > 0]
    options = asked["option"] if "option" in asked else [0] * len(asked)
    totals = np.where(mass >= READABLE, mass, np.nan)
    chances = [np.minimum(np.exp(each) / total, 1.0) for each, total in zip(stage["logprobs"], totals, strict=True)]
    return stage.assign(
        mass=mass,
        answered=mass >= READABLE,
        chances=pd.Series(chances, stage.index, dtype=object),
        choice=chosen(asked),
        p=pd.Series(probability_of(asked, options), asked.index),
        odds=pd.Series(log_odds_of(asked, options), asked.index),
    )


def score_stages(tables: Tables) -> Tables:
    """The `score` of a paradigm that needs no more than each trial's outcome."""
    return {name: scored(stage) for name, stage in stages(tables).items() if stage["logprobs"].map(len).any()}


def option_mass(table: pd.DataFrame) -> Array:
    rows = table["logprobs"].tolist()
    owners = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    return np.minimum(np.bincount(owners, np.exp(np.concatenate([[], *rows])), len(rows)), 1.0)


def probability_of(table: pd.DataFrame, options: Sequence[int] | pd.Series) -> Array:
    """For each row, the probability of one option given that some option was answered."""
    chosen = np.exp([logprobs[index] for logprobs, index in zip(table["logprobs"], options, strict=True)])
    mass = option_mass(table)
    return np.minimum(chosen / np.where(mass >= READABLE, mass, np.nan), 1.0)


def log_odds_of(table: pd.DataFrame, options: Sequence[int] | pd.Series) -> Array:
    """For each row, of one option against the others. A lone option gives its log-probability."""
    return np.array(
        [
            logprobs[index] - (np.logaddexp.reduce(np.delete(logprobs, index)) if len(logprobs) > 1 else 0)
            for logprobs, index in zip(table["logprobs"], options, strict=True)
        ]
    )


def chosen(table: pd.DataFrame) -> pd.Series:
    """For each row, the index of the likeliest option, or NaN."""
    likeliest = pd.Series([np.argmax(logprobs) for logprobs in table["logprobs"]], table.index, dtype=float)
    return likeliest.where(option_mass(table) >= READABLE)


def by_item(table: pd.DataFrame) -> pd.DataFrame:
    """A stage with no trials has no tags, and is given an empty index."""
    return table.set_index("item") if len(table) else table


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


def matches(given: pd.Series, truth: pd.Series) -> pd.Series:
    """1 or 0, and NaN where nothing was given."""
    return (given == truth).astype(float).where(given.notna())
