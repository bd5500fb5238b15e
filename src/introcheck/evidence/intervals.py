"""95% intervals over units."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from introcheck.core.errors import InputError
from introcheck.core.trials import Array

TAIL = 0.025
DRAWS = 8000
MAX_GROUPS = 256
FEWEST_TO_RESAMPLE = 10


@dataclass(frozen=True)
class Interval:
    """An estimate from `n` units. What cannot be estimated is NaN."""

    estimate: float
    low: float
    high: float
    n: int


def counted(count: int, n: int) -> Interval:
    """A count is known exactly."""
    return Interval(count, count, count, n)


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
        return _not_estimable(float(present[0]) if len(present) else np.nan, len(present))
    points, counts = _grouped(present)
    extra, weights, total = _draws(tuple(counts.tolist()))
    weighted = weights @ points
    lower, upper = ((weighted + extra * end) / total for end in (least, most))
    return Mean(float(present.mean()), lower, upper, len(present))


def mean_interval(values: ArrayLike, least: float = 0.0, most: float = 1.0) -> Interval:
    """The mean of one value for each unit, with its 95% interval. NaN is a missing unit.

    `least` and `most` are the furthest that a value could have gone, not the furthest that one went.
    """
    given, slack = np.asarray(values, dtype=float), 1e-6
    if given.ndim != 1 or not -np.inf < least < most < np.inf or (abs(given - given.clip(least, most)) > slack).any():
        raise InputError(
            f"mean_interval takes one value for each unit, from {least:g} to {most:g}. Set `least` and `most`."
        )
    return bounded_mean(given, least, most).interval()


@lru_cache(8)
def _draws(counts: tuple[int, ...]) -> tuple[Array, Array, Array]:
    rng = np.random.default_rng(0)
    extra, weights = rng.exponential(size=DRAWS), rng.gamma(counts, size=(DRAWS, len(counts)))
    return extra, weights, weights.sum(axis=1) + extra


def share_of(parts: ArrayLike, wholes: ArrayLike, least: float = 0.0, most: float = 1.0) -> Mean:
    """The ratio of two means over the same units, by the first-order influence of each unit.

    A share has no hard range, so the extra point lies at `least` or `most`, or at the furthest unit beyond.
    """
    pairs = np.array([parts, wholes], dtype=float)
    part, whole = pairs[:, ~np.isnan(pairs).any(axis=0)]
    if not whole.sum() > 0:
        return _not_estimable(np.nan, len(whole))
    ratio = part.sum() / whole.sum()
    values = ratio + (part - ratio * whole) / whole.mean()
    return bounded_mean(values, min(least, values.min()), max(most, values.max()))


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
    """The mean over classes of the mean over units: balanced accuracy, when values say right or wrong.

    A unit has one weight in all the classes that it holds. The extra point holds as many classes as any
    unit does, and they are those where it does most harm.
    """
    (unit, unit_names), (kind, kinds) = (pd.factorize(np.asarray(names)) for names in (units, classes))
    scores = np.asarray(values, dtype=float)
    known = ~np.isnan(scores)
    sums, counts = np.zeros((2, len(unit_names), len(kinds)))
    np.add.at(sums, (unit[known], kind[known]), scores[known])
    np.add.at(counts, (unit[known], kind[known]), 1)
    cells = np.hstack([sums / np.maximum(counts, 1), counts > 0])[counts.any(axis=1)]
    totals, present = np.split(cells.sum(axis=0), 2)
    if not len(cells) or present.min() == 0:
        return _not_estimable(np.nan, len(cells))
    estimate = float((totals / present).mean())
    if present.min() < 2:
        return _not_estimable(estimate, len(cells))
    rng = np.random.default_rng(0)
    patterns, repeats = np.unique(cells, axis=0, return_counts=True)
    if len(patterns) > MAX_GROUPS * 4:
        patterns = bundled(cells, MAX_GROUPS * 4)
        repeats = np.ones(len(patterns), dtype=int)
    extra = rng.exponential(size=(DRAWS, 1))
    weighted, total = np.split(rng.gamma(repeats, size=(DRAWS, len(patterns))) @ patterns, 2, axis=1)
    means, held = weighted / total, (counts > 0).sum(axis=1).max()
    down, up = (np.sort(np.abs(end - means) * extra / (total + extra))[:, -held:] for end in (least, most))
    lower, upper = ((means.sum(axis=1) + shift.sum(axis=1)) / len(kinds) for shift in (-down, up))
    return Mean(estimate, lower, upper, len(cells))


def bundled(rows: Array, count: int) -> Array:
    """The rows summed into at most `count` random bundles, which are as independent as the rows were."""
    if len(rows) <= count:
        return rows
    bundles = np.zeros((count, rows.shape[1]))
    np.add.at(bundles, np.random.default_rng(0).permutation(len(rows)) % count, rows)
    return bundles


def bootstrapped(sums: Array, statistic: Callable[[Array], Array]) -> Interval:
    """For a statistic of column totals, such as a correlation. `sums` has a row for each unit.

    `statistic` takes totals with the columns along the first axis. The percentiles are widened by the
    ratio of Student's t to the normal, since a plain bootstrap is too narrow on few units.
    """
    n = len(sums)
    with np.errstate(invalid="ignore", divide="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        estimate = float(statistic(sums.sum(axis=0)))
        if n < FEWEST_TO_RESAMPLE or np.isnan(estimate):
            return Interval(estimate, np.nan, np.nan, n)
        tail = stats.norm.cdf(np.sqrt(n / (n - 1)) * stats.t.ppf(TAIL, n - 1))
        found = stats.bootstrap(
            tuple(bundled(sums, MAX_GROUPS * 4).T),
            lambda *columns, axis: statistic(np.array([column.sum(axis=axis) for column in columns])),
            paired=True,
            n_resamples=DRAWS // 2,
            batch=500,
            confidence_level=1 - 2 * tail,
            method="percentile",
            rng=np.random.default_rng(0),
        ).confidence_interval
    return Interval(estimate, float(found.low), float(found.high), n)


def _not_estimable(estimate: float, n: int) -> Mean:
    return Mean(estimate, np.full(DRAWS, np.nan), np.full(DRAWS, np.nan), n)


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
