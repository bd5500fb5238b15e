"""Whether the model took the task. An unreadable answer is missing, not wrong."""

import pandas as pd

from .charts import Listing

READABLE = 0.05  # with less probability than this on its options, a trial has no answer
ON_TASK = 0.5
ABLE = 0.7  # in plain sight, where guessing gives one half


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


def worst_case_bound(estimate: float, excess: float) -> float:
    """How far an estimate would fall if that share of its answers had given minus one, the least of a difference."""
    return excess * (estimate + 1)
