"""Counts of labels and of units."""

import pandas as pd

from .intervals import Interval, counted


def rarer_label(labels: pd.Series, units: pd.Series) -> Interval:
    """The number of units that hold a 0, or that hold a 1 if those are fewer."""
    return min((counted((labels == each).groupby(units).any()) for each in (0, 1)), key=lambda count: count.estimate)


def unit_name(units: pd.Series, items: str, count: int | None = None) -> str:
    """Near-duplicates are sampled together, so where the items have any, the unit is their group."""
    return items if units.nunique() == (count or len(units)) else f"groups of {items}"
