"""Whether the model took the task. An unreadable answer is missing, not wrong."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from .charts import Listing
from .intervals import bounded_mean
from .ladder import Test

READABLE = 0.05  # with less probability than this on its options, a trial has no answer
ON_TASK = 0.5


def answers_test(table: pd.DataFrame, unit: str, by: str) -> Test:
    """The weakest arm decides: a model that stops answering when treated has not taken the task."""
    mass = table.groupby([by, unit])["mass"].mean()
    arms = [bounded_mean(per_unit.droplevel(by)).interval() for _, per_unit in mass.groupby(level=by)]
    return Test(
        "answers",
        "valid",
        min(arms, key=lambda arm: arm.estimate),
        ON_TASK,
        f"Probability that falls on the options, in the {by} where it is lowest. The units are that {by}'s",
        "The model does not answer in the form that this test asks for, so the test says nothing about it",
    )


def answered_test(arms: Collection[pd.Series]) -> Test:
    """Each arm has, by unit, the share of its trials that hold an answer. The weakest arm decides."""
    shares = [bounded_mean(arm).interval() for arm in arms or [pd.Series(dtype=float)]]
    weakest = min(shares, key=lambda interval: interval.estimate)
    return Test(
        "answers",
        "valid",
        weakest,
        ON_TASK,
        "Share of the trials that hold a readable answer",
        "Too many answers are missing or unreadable, so the test says nothing about the model",
    )


def answers_listing(table: pd.DataFrame, by: list[str]) -> Listing:
    grouped = table.assign(missing=~table["answered"]).groupby(by, sort=False)
    rows = grouped.agg(trials=("mass", "size"), missing=("missing", "sum"), mass=("mass", "mean"))
    return Listing(
        "Missing answers",
        f"An answer is missing when the options hold under {READABLE:.0%} of the probability. "
        "It is left out, not counted as wrong.",
        rows.reset_index().rename(columns={"mass": "probability on the options"}),
    )


def excess_missing(first: float, second: float) -> float:
    """The share of the first arm's answers that is missing beyond the second's. Each gives its readable share."""
    return 1 - first / second if first < second else 0.0


def uneven(readable: pd.Series, arms: pd.Series) -> float:
    """The largest `excess_missing` between any two arms."""
    shares = readable.groupby(arms, observed=True).mean()
    return excess_missing(shares.min(), shares.max())


def at_worst(test: Test, slack: float) -> Test:
    """A pass stands only if it survives the worst that the excess of missing answers could have been.

    `slack` is how far those answers could lower the estimate.
    """
    if test.doubt or not slack > 0 or test.clears(slack):
        return test
    return replace(test, doubt=f"answers are missing more in one arm, which could account for {slack:.2f} of that")
