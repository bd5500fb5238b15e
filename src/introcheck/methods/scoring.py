"""From a stage's table to each trial's outcome. An unreadable answer is missing."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from introcheck.core.trials import Array
from introcheck.engine.store import Tables
from introcheck.evidence.answers import READABLE
from introcheck.evidence.charts import Listing
from introcheck.replies.final import first_line

EXCERPT = 300  # characters
DECIMALS = 3  # those of a log-odds that are more than the noise of batching


def stages(tables: Tables) -> dict[str, pd.DataFrame]:
    """The tables that have a row for each trial."""
    return {name: table for name, table in tables.items() if "key" in table and "logprobs" in table}


def scored(stage: pd.DataFrame) -> pd.DataFrame:
    """With each trial's outcome: the `mass` on its options, and whether that is enough to count as `answered`.

    If so, `chances` has each option's share, and `choice` the likeliest. `p` is the share of the option that the tag
    `option` names, or else of the first, and `odds` its log-odds, which is given however small the mass is.
    """
    logprobs, counts = _padded(stage), stage["logprobs"].map(len).to_numpy(dtype=int)
    mass, asked = _mass(logprobs), counts > 0
    options = np.where(asked, stage.get("option", 0), 0).astype(int)
    shares = _shares(logprobs, mass)
    return stage.assign(
        mass=mass,
        answered=mass >= READABLE,
        chances=pd.Series([row[:count] for row, count in zip(shares, counts, strict=True)], stage.index, dtype=object),
        choice=np.where(mass >= READABLE, logprobs.argmax(axis=1), np.nan),
        p=shares[np.arange(len(stage)), options],
        odds=np.where(asked, _log_odds(logprobs, options, counts), np.nan),
    )


def score_stages(tables: Tables) -> Tables:
    """The `score` of a paradigm that needs no more than each trial's outcome."""
    return {name: scored(stage) for name, stage in stages(tables).items() if stage["logprobs"].map(len).any()}


def option_mass(table: pd.DataFrame) -> Array:
    return _mass(_padded(table))


def probability_of(table: pd.DataFrame, options: Sequence[int] | pd.Series) -> Array:
    """For each row, the probability of one option given that some option was answered."""
    return np.asarray(_fine_shares(table)[np.arange(len(table)), np.asarray(options, dtype=int)])


def log_odds_of(table: pd.DataFrame, options: Sequence[int] | pd.Series) -> Array:
    """For each row, of one option against the others. A lone option gives its log-probability."""
    return _log_odds(_padded(table), np.asarray(options, dtype=int), table["logprobs"].map(len).to_numpy(dtype=int))


def chosen(table: pd.DataFrame) -> pd.Series:
    """For each row, the index of the likeliest option, or NaN."""
    logprobs = _padded(table)
    return pd.Series(np.where(_mass(logprobs) >= READABLE, logprobs.argmax(axis=1), np.nan), table.index)


def by_item(table: pd.DataFrame) -> pd.DataFrame:
    """A stage with no trials has no tags, and is given an empty index."""
    return table.set_index("item") if len(table) else table


def expected(table: pd.DataFrame, worth: Sequence[float] | Array) -> Array:
    """For each row, the options' worth averaged over their probabilities. NaN where there is no answer."""
    return np.asarray(_fine_shares(table) @ worth) if len(table) else np.empty(0)


def log_odds(table: pd.DataFrame, option: int = 0) -> pd.Series:
    """NaN where there is no answer."""
    with np.errstate(invalid="ignore"):
        odds = log_odds_of(table, [option] * len(table)).round(DECIMALS)
    return pd.Series(odds, table.index, dtype=float).where(option_mass(table) >= READABLE)


def first_lines(table: pd.DataFrame, whole: bool = True) -> pd.Series:
    """The first line of each reply. It is None if empty or, with `whole`, if the limit on length cut it."""
    pairs = zip(table["text"], table.get("cut_off", ()), strict=False)
    lines = [first_line(text, cut_off and whole) if isinstance(text, str) else None for text, cut_off in pairs]
    return pd.Series(lines, table.index, dtype=object)


def excerpt(text: object) -> str:
    """A long reply's beginning and its end, where its answer is."""
    whole = text.strip() if isinstance(text, str) else ""
    return whole if len(whole) <= EXCERPT else f"{whole[: EXCERPT // 3]} [...] {whole[-2 * EXCERPT // 3 :]}"


def unanswered_listings(tables: Tables) -> list[Listing]:
    found = [
        (name, cause, len(rows), len(stage), excerpt(rows["text"].iloc[0]) or excerpt(rows.iloc[0].get("reasoning")))
        for name, stage in stages(tables).items()
        if "unanswered" in stage
        for cause, rows in stage[stage["unanswered"].astype(bool)].groupby("unanswered")
    ]
    rows = pd.DataFrame(found, columns=["stage", "the reply", "trials", "of", "the first of them"])
    return [Listing("Replies with no answer", "They count as missing, and not as wrong.", rows)] if found else []


def matches(given: pd.Series, truth: pd.Series) -> pd.Series:
    """1 or 0, and NaN where nothing was given."""
    return (given == truth).astype(float).where(given.notna())


def _padded(table: pd.DataFrame) -> Array:
    """A row for each trial, with minus infinity past its last option."""
    rows = table["logprobs"].tolist()
    counts = np.array([len(row) for row in rows], dtype=int)
    padded = np.full((len(rows), max(counts.max(initial=0), 1)), -np.inf)
    padded[np.arange(padded.shape[1]) < counts[:, None]] = np.concatenate([[], *rows])
    return padded


def _mass(logprobs: Array) -> Array:
    return np.asarray(np.minimum(np.exp(logprobs).sum(axis=1), 1.0))


def _shares(logprobs: Array, mass: Array) -> Array:
    return np.asarray(np.minimum(np.exp(logprobs) / np.where(mass >= READABLE, mass, np.nan)[:, None], 1.0))


def _fine_shares(table: pd.DataFrame) -> Array:
    """For reports that are ranked. A near certainty's log-probability rounds to zero, so the options sum to over one.

    Only that excess tells one such answer from another, so here the mass is not capped.
    """
    logprobs = _padded(table)
    return _shares(logprobs, np.exp(logprobs).sum(axis=1))


def _log_odds(logprobs: Array, options: Array, counts: Array) -> Array:
    others, at = logprobs.copy(), (np.arange(len(logprobs)), options)
    others[at] = -np.inf
    with np.errstate(invalid="ignore"):
        return np.asarray(logprobs[at] - np.where(counts > 1, np.logaddexp.reduce(others, axis=1), 0))
