"""Meta-d' (Maniscalco and Lau 2012): the sensitivity that an ideal observer would need to give these ratings."""

import numpy as np
import pandas as pd
from scipy import optimize, special

from introcheck.core.trials import Array

MEASURES = ("d_prime", "meta_d_prime", "m_ratio")
QUANTILES, MOST_RATINGS = 4, 6
LEAST_D_PRIME, FEWEST_TRIALS = 0.5, 400  # under either, a ratio to d' is mostly noise
NO_SENSITIVITY = 0.1  # under this, the boundary that the model borrows from d' is not defined


def sensitivity(stimulus: pd.Series, response: pd.Series, confidence: pd.Series) -> dict[str, float]:
    """`stimulus` and `response` are 0 or 1. What the data cannot support is NaN."""
    rows = pd.DataFrame({"stimulus": stimulus, "response": response, "confidence": confidence}).dropna()
    found = dict.fromkeys(MEASURES, np.nan)
    if rows["stimulus"].nunique() < 2:
        return found
    counts = _counts(rows)
    ratings = counts.shape[1] // 2
    false_alarms, hits = special.ndtri(counts[:, ratings:].sum(axis=1) / counts.sum(axis=1))
    found["d_prime"] = d_prime = float(hits - false_alarms)
    if d_prime > NO_SENSITIVITY and ratings > 1 and rows["response"].nunique() == 2:
        found["meta_d_prime"] = _fit(counts, -(hits + false_alarms) / 2 / d_prime)
    if d_prime >= LEAST_D_PRIME and len(rows) >= FEWEST_TRIALS:
        found["m_ratio"] = found["meta_d_prime"] / d_prime
    return found


def _counts(rows: pd.DataFrame) -> Array:
    """For each stimulus, from a sure 0 to a sure 1. One trial is spread over the cells, so that none is empty."""
    given = rows["confidence"]
    binned = given if given.nunique() <= MOST_RATINGS else (given.rank() - 0.5) * QUANTILES // len(given)
    rating, levels = pd.factorize(binned, sort=True)
    cell = np.where(rows["response"] == 1, len(levels) + rating, len(levels) - 1 - rating)
    counts = np.full((2, 2 * len(levels)), 1 / (2 * len(levels)))
    np.add.at(counts, (rows["stimulus"].to_numpy(dtype=int), cell), 1)
    return counts


def _fit(counts: Array, relative_bias: float) -> float:
    ratings = counts.shape[1] // 2

    def loss(parameters: Array) -> float:
        meta_d, gaps = parameters[0], np.exp(parameters[1:]).reshape(2, -1)
        total = 0.0
        for side, sign in enumerate((-1, 1)):
            # Each response's side is mirrored, so that its ratings rise away from the boundary.
            edges = sign * meta_d * relative_bias + np.r_[0, gaps[side].cumsum()]
            beyond = special.log_ndtr(sign * meta_d * np.array([[-0.5], [0.5]]) - edges)
            shares = -np.diff(np.exp(beyond - beyond[:, :1]), append=0)
            observed = counts[:, ratings:] if side else counts[:, ratings - 1 :: -1]
            total -= float((observed * np.log(np.maximum(shares, 1e-300))).sum())
        return total / counts.sum()

    start = np.r_[1.0, np.full(2 * ratings - 2, np.log(0.5))]
    bounds = [(-10, 10), *[(-12, 3)] * (len(start) - 1)]
    return float(optimize.minimize(loss, start, method="L-BFGS-B", bounds=bounds, tol=1e-12).x[0])
