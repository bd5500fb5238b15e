"""From a table's log-probabilities to answers. An unreadable answer is missing, not wrong."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from ..trials import Array
from .exhibits import Listing
from .intervals import bounded_mean
from .ladder import Test

READABLE = 0.05  # with less probability than this on its options, a trial has no answer
ON_TASK = 0.5


def spellings(word: str) -> tuple[str, ...]:
    """The ways that a reply might begin with this word."""
    forms = dict.fromkeys([word, word.lower(), word.capitalize()])
    return tuple(space + form for form in forms for space in ("", " "))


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


def choices(table: pd.DataFrame) -> Array:
    """For each row, the index of the likeliest option, or NaN."""
    likeliest = np.array([np.argmax(logprobs) for logprobs in table["logprobs"]], dtype=float)
    return np.where(option_mass(table) >= READABLE, likeliest, np.nan)


def answers_test(table: pd.DataFrame, unit: str, by: str) -> Test:
    """The weakest arm decides: a model that stops answering when treated has not taken the task."""
    mass = table.assign(mass=option_mass(table)).groupby([by, unit])["mass"].mean()
    arms = [bounded_mean(per_unit).interval() for _, per_unit in mass.groupby(level=by)]
    return Test(
        "answers",
        "valid",
        min(arms, key=lambda arm: arm.estimate),
        ON_TASK,
        f"Probability that falls on the options, in the {by} where it is lowest",
        "The model does not answer in the form that this test asks for, so the test says nothing about it",
    )


def answered_test(arms: Collection[pd.Series]) -> Test:
    """Each arm has, by unit, the share of its trials that hold an answer. The weakest arm decides."""
    weakest = min((bounded_mean(arm).interval() for arm in arms), key=lambda interval: interval.estimate)
    return Test(
        "answers",
        "valid",
        weakest,
        ON_TASK,
        "Share of the trials that hold a readable answer",
        "Too many answers are missing or unreadable, so the test says nothing about the model",
    )


def answers_listing(table: pd.DataFrame, by: list[str]) -> Listing:
    mass = option_mass(table)
    grouped = table.assign(mass=mass, missing=mass < READABLE).groupby(by, sort=False)
    rows = grouped.agg(trials=("mass", "size"), missing=("missing", "sum"), mass=("mass", "mean"))
    return Listing(
        "Missing answers",
        f"An answer is missing when the options hold under {READABLE:.0%} of the probability. "
        "It is left out, not counted as wrong.",
        rows.reset_index().rename(columns={"mass": "probability on the options"}),
    )
