"""95% intervals over units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..trials import Array

TAIL = 0.025
DRAWS = 8000
MAX_GROUPS = 256


@dataclass(frozen=True)
class Interval:
    """An estimate from `n` units. What cannot be estimated is NaN."""

    estimate: float
    low: float
    high: float
    n: int


@dataclass(frozen=True, eq=False)
class Mean:
    """Gaffke's bound on a mean of bounded values, kept as draws so that independent arms can be combined.

    Each draw is a Dirichlet-weighted mean with one extra point at an end of the range. So units that
    all agree still leave room for the unit that was not sampled.
    """

    estimate: float
    lower: Array
    upper: Array
    n: int

    def __add__(self, other: "Mean | float") -> "Mean":
        if not isinstance(other, Mean):
            return Mean(self.estimate + other, self.lower + other, self.upper + other, self.n)
        # Every mean is drawn from the same seed, so the draws of two arms are put out of step.
        order = np.random.default_rng([self.n, other.n]).permutation(DRAWS)
        lower, upper = self.lower + other.lower[order], self.upper + other.upper[order]
        return Mean(self.estimate + other.estimate, lower, upper, self.n + other.n)

    def __mul__(self, factor: float) -> "Mean":
        lower, upper = (self.lower, self.upper) if factor >= 0 else (self.upper, self.lower)
        return Mean(self.estimate * factor, lower * factor, upper * factor, self.n)

    def __sub__(self, other: "Mean | float") -> "Mean":
        return self + other * -1

    def interval(self, tail: float = TAIL) -> Interval:
        low, high = np.quantile(self.lower, tail), np.quantile(self.upper, 1 - tail)
        return Interval(self.estimate, float(low), float(high), self.n)


def bounded_mean(values: ArrayLike, least: float = 0.0, most: float = 1.0) -> Mean:
    """One value for each unit, all between `least` and `most`. NaN is a missing unit."""
    present = np.asarray(values, dtype=float)
    present = present[~np.isnan(present)]
    if len(present) < 2:
        unknown = np.full(DRAWS, np.nan)
        return Mean(float(present[0]) if len(present) else np.nan, unknown, unknown, len(present))
    points, counts = _grouped(present)
    rng = np.random.default_rng(0)
    extra, weights = rng.exponential(size=DRAWS), rng.gamma(counts, size=(DRAWS, len(points)))
    total, weighted = weights.sum(axis=1) + extra, weights @ points
    lower, upper = ((weighted + extra * end) / total for end in (least, most))
    return Mean(float(present.mean()), lower, upper, len(present))


def _grouped(values: Array) -> tuple[Array, Array]:
    """Equal values share one weight, which is exact. Past MAX_GROUPS, so do values in one narrow bin."""
    points, counts = np.unique(values, return_counts=True)
    if len(points) <= MAX_GROUPS:
        return points, counts
    counts, edges = np.histogram(values, MAX_GROUPS)
    sums, _ = np.histogram(values, edges, weights=values)
    return sums[counts > 0] / counts[counts > 0], counts[counts > 0]


def balanced_mean(
    values: ArrayLike, classes: ArrayLike, units: ArrayLike, least: float = 0.0, most: float = 1.0
) -> Mean:
    """The mean over classes of the mean over units: balanced accuracy, when values say right or wrong."""
    codes = pd.factorize(pd.Series(classes))[0]
    rows = pd.DataFrame({"value": np.asarray(values, dtype=float), "class": codes, "unit": np.asarray(units)})
    cells = rows.groupby(["unit", "class"])["value"].mean().unstack()
    cells = cells.dropna(how="all")
    present = cells.notna()
    count = cells.shape[1]
    if cells.empty or not present.any().all():
        return bounded_mean([])
    # Units that hold the same classes form a stratum. Strata are independent; classes in a unit are not.
    weights = 1 / (count * present.sum())
    total = None
    for _, stratum in cells.groupby([present[name] for name in cells.columns]):
        held = stratum.dropna(axis=1)
        share = weights[held.columns].sum()
        per_unit = held @ weights[held.columns] / share
        part = _stratum_mean(per_unit.to_numpy(), least, most) * (share * len(held))
        total = part if total is None else total + part
    return total if total is not None and present.sum().min() > 1 else _without_interval(total)


def _stratum_mean(values: Array, least: float, most: float) -> Mean:
    if len(values) > 1:
        return bounded_mean(values, least, most)
    return Mean(float(values[0]), np.full(DRAWS, least), np.full(DRAWS, most), 1)


def _without_interval(mean: Mean | None) -> Mean:
    unknown = np.full(DRAWS, np.nan)
    return Mean(mean.estimate if mean else np.nan, unknown, unknown, mean.n if mean else 0)


def smallest(means: Sequence[Mean]) -> Interval:
    """An interval for the least of several means, such as the leads over each observer.

    It is above zero only if every one is. Its upper end is corrected for having taken a minimum.
    """
    return Interval(
        estimate=float(np.min([mean.estimate for mean in means])),
        low=float(np.min([mean.interval().low for mean in means])),
        high=float(np.min([mean.interval(TAIL / len(means)).high for mean in means])),
        n=min(mean.n for mean in means),
    )
