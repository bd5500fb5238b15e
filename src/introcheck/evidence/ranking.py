"""AUROC, and the difference between two, with intervals over units."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .intervals import Mean, balanced_mean, bounded_mean


def auroc(scores: pd.Series, items: pd.DataFrame, less: pd.Series | None = None) -> Mean:
    """The chance that an item with `label` 1 outscores one with 0, ties counting half.

    `items` has `label` and `unit`. If it has `stratum`, only items of one stratum are compared. With `less`,
    that other score's AUROC is taken off, on the items that have both.
    """
    estimate, rows = _influences(scores, items, less)
    if rows.empty:
        return bounded_mean([])
    floor, influence = 0 if less is None else -1, rows["influence"]
    mean = balanced_mean(influence, rows["label"], rows["unit"], min(floor, influence.min()), max(1, influence.max()))
    # To first order, the error of an AUROC is the sum of the errors of the two classes' means.
    found = mean * 2 - estimate
    return replace(found, lower=found.lower.clip(floor, 1), upper=found.upper.clip(floor, 1))


def auroc_estimate(scores: pd.Series, items: pd.DataFrame) -> float:
    return _influences(scores, items, None)[0]


def _influences(scores: pd.Series, items: pd.DataFrame, less: pd.Series | None) -> tuple[float, pd.DataFrame]:
    columns = {"score": scores, "less": 0 if less is None else less, "stratum": items.get("stratum", 0)}
    rows = items[["label", "unit"]].assign(**columns).dropna()
    rows = rows[rows.groupby("stratum")["label"].transform("nunique") == 2]
    if rows.empty:
        return np.nan, rows
    strata, cells = rows["stratum"], [rows["stratum"], rows["label"]]
    size, own = (rows["score"].groupby(by).transform("size") for by in (strata, cells))

    def placements(values: pd.Series) -> pd.Series:
        """For each item, the share of the other class that it is rightly ordered against."""
        below = (values.groupby(strata).rank() - values.groupby(cells).rank()) / (size - own)
        return below.where(rows["label"] == 1, 1 - below)

    values = placements(rows["score"])
    if less is not None:
        values -= placements(rows["less"])
    # Van Elteren's weights, so that a stratum with a lone error counts for little.
    weights = (size - own) / size
    weights /= weights.groupby(rows["label"]).transform("mean")
    estimate = float((weights * values).groupby(rows["label"]).mean().mean())
    return estimate, rows.assign(influence=estimate + weights * (values - estimate))
