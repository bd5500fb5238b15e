"""Correlations between columns, and statistics made of them, with intervals over units."""

from collections.abc import Callable
from functools import partial
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from introcheck.core.trials import Array
from .intervals import Interval, bootstrapped

R = Callable[[str, str], Array]  # Pearson's r of two columns
NEGLIGIBLE = 1e-9


def of_correlations(rows: pd.DataFrame, units: pd.Series, statistic: Callable[[R], Array]) -> Interval:
    """Only the rows that have every column count."""
    whole = rows.dropna()
    scaled = {name: (x - x.mean()) / (x.abs().max() or 1) for name, x in whole.items()}
    scaled = {"": pd.Series(1.0, whole.index), **scaled}
    pairs = list(combinations_with_replacement(scaled, 2))
    products = pd.concat([scaled[first] * scaled[second] for first, second in pairs], axis=1)
    sums = products.groupby(units[whole.index]).sum()
    keys = [frozenset(pair) for pair in pairs]
    return bootstrapped(sums, lambda totals: statistic(partial(_r, dict(zip(keys, totals, strict=True)))))


def correlation(first: pd.Series, second: pd.Series, units: pd.Series) -> Interval:
    return of_correlations(pd.DataFrame({"x": first, "y": second}), units, lambda r: r("x", "y"))


def _r(totals: dict[frozenset[str], Array], first: str, second: str) -> Array:
    """A report that never varies follows nothing, so its r is zero."""
    pairs = [("", ""), ("", first), ("", second), (first, first), (second, second), (first, second)]
    n, x, y, xx, yy, xy = (totals[frozenset(pair)] for pair in pairs)
    with np.errstate(invalid="ignore", divide="ignore"):
        spread_x, spread_y = n * xx - x * x, n * yy - y * y
        varies = (spread_x > NEGLIGIBLE * n * xx) & (spread_y > NEGLIGIBLE * n * yy)
        return np.where(varies, (n * xy - x * y) / np.sqrt(spread_x * spread_y), np.where(n > 1, 0.0, np.nan))
