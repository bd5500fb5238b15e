"""What a report tells of the truth once the observers' scores are known."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from introcheck.core.trials import Array
from .intervals import Interval, bootstrapped, bounded_mean

ROWS_FOR_EACH_TERM = 3
NOTHING_LEFT = 1e-9  # as a share of the truth's variance


def added(
    truth: pd.DataFrame,
    report: pd.DataFrame,
    known: pd.DataFrame,
    items: pd.DataFrame,
    weights: pd.Series | None = None,
) -> Interval:
    """The slope of the report on the truth, counting only the part of the truth that `known` does not give.

    It is cov(t', r') / (sd(t') sd(t)), where t' and r' are residuals on `known`: a semipartial correlation in the
    report's units. So it is the plain slope if `known` says nothing, and zero if `known` gives away either side.
    `items` has `unit`, and perhaps a `stratum`, which is then known too. Only rows that have every column count.
    """
    whole = pd.concat([truth, report, known], axis=1).notna().all(axis=1)
    items = items[whole]
    strata = pd.factorize(items["stratum"])[0] if "stratum" in items else np.zeros(len(items), dtype=int)
    weight = np.ones(len(items)) if weights is None else weights[whole].to_numpy(dtype=float)
    truths, reports, terms = (each[whole].to_numpy(dtype=float) for each in (truth, report, known))
    if not len(items):
        return bounded_mean([]).interval()
    sides = np.hstack([_centred(truths, weight, strata), _centred(reports, weight, strata)])
    terms = _centred(terms, weight, strata)
    fitted, _, rank, _ = np.linalg.lstsq(terms, sides, rcond=1e-8)
    spent = rank + strata.max() + 1
    if len(items) < ROWS_FOR_EACH_TERM * spent:
        return bounded_mean(pd.Series(np.nan, items["unit"].unique())).interval()
    # Residuals are smaller than errors, by what the fit has spent.
    left, said = np.split((sides - terms @ fitted) * np.sqrt(len(items) / (len(items) - spent)), 2, axis=1)
    products = {"both": left * said, "left": left**2, "whole": _centred(truths, weight, 0 * strata) ** 2}
    sums = pd.DataFrame({name: each.sum(axis=1) for name, each in products.items()}, items.index)
    return bootstrapped(sums.groupby(items["unit"]).sum(), _slope)


def _centred(columns: Array, weights: Array, strata: Array) -> Array:
    """Within each stratum, and scaled so that plain sums of products are weighted ones."""
    sums = np.zeros((strata.max() + 1, columns.shape[1]))
    np.add.at(sums, strata, columns * weights[:, None])
    return np.asarray((columns - (sums / np.bincount(strata, weights)[:, None])[strata]) * np.sqrt(weights)[:, None])


def _slope(totals: Array) -> Array:
    both, left, whole = totals
    return np.where(left > NOTHING_LEFT * whole, both / np.sqrt(left * whole), 0.0)


def curves(scores: pd.DataFrame) -> pd.DataFrame:
    """Terms enough to follow any smooth use of each observer's score."""
    ranks = scores.rank(pct=True)
    return pd.concat([(scores - scores.mean()) / scores.std().replace(0, 1), ranks, ranks**2], axis=1)


def added_auroc(
    report: pd.Series, observers: pd.DataFrame, items: pd.DataFrame, by_rank: Sequence[str] = ()
) -> Interval:
    """On the scale of an AUROC less one half, which is the slope of the report's rank on the `label`.

    The observers named in `by_rank` get one term each, since the interval is too narrow where terms are many.
    """
    rows = observers.notna().all(axis=1) & report.notna()
    ranked, items = observers.loc[rows, list(by_rank)].rank(pct=True), items[rows]
    observers = observers[rows].drop(columns=list(by_rank))
    zeros = (items["label"] == 0).sum()
    # An observer that is never wrong, whichever way round, splits the items at one of these ranks.
    splits = [observers.rank(ascending=way) > zeros for way in (True, False)]
    ranks = report[rows].rank() / max(len(items), 1)
    return added(items[["label"]], ranks.to_frame(), pd.concat([curves(observers), *splits, ranked], axis=1), items)


def added_accuracy(said: pd.Series, guesses: pd.DataFrame, items: pd.DataFrame) -> Interval:
    """On the scale of balanced accuracy less chance. `said` and the observers' `guesses` hold labels."""
    rows = guesses.notna().all(axis=1) & said.notna()
    items, labels = items[rows], sorted(items["label"][rows].unique())

    def flags(given: pd.Series) -> pd.DataFrame:
        return pd.DataFrame({label: given[rows] == label for label in labels}, items.index, dtype=float)

    known = pd.concat([flags(guess) for _, guess in guesses.items()], axis=1)
    weights = 1 / items.groupby("label")["label"].transform("size")
    return added(flags(items["label"]), flags(said) * (1 - 1 / max(len(labels), 1)), known, items, weights)


def added_correlation(truth: pd.Series, report: pd.Series, observers: pd.DataFrame, items: pd.DataFrame) -> Interval:
    """On the scale of Pearson's r."""
    scaled = report * truth.std() / (report.std() or 1)
    return added(truth.to_frame(), scaled.to_frame(), curves(observers), items)
