"""Effect sizes: how far apart two instructions put a projection, in its standard deviations."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from introcheck.core.trials import Array
from introcheck.evidence.intervals import Interval, bootstrapped


def effect_sums(table: pd.DataFrame, column: str = "projection") -> pd.DataFrame:
    """By unit: one, the mean under `high` less under low, the mean of both, and the mean square.

    The spread is that of single trials. Averaging a unit's prompts first would inflate the effect.
    """
    centred = table[column] - table[column].mean()
    means, squares = ((centred**power).groupby([table["unit"], table["high"]]).mean().unstack() for power in (1, 2))
    means, squares = (frame.reindex(columns=[False, True]).dropna() for frame in (means, squares))
    parts = {"n": 1.0, "gap": means[True] - means[False], "mean": means.mean(axis=1), "square": squares.mean(axis=1)}
    return pd.DataFrame(parts, index=means.index)


def spill_sums(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """For an axis that nobody aimed at. Two draws of examples can move it opposite ways, which must not cancel."""
    signed = table[column].where(table["high"], -table[column])
    against = (signed.groupby(table["draw"]).transform("mean") < 0) != (signed.mean() < 0)
    return effect_sums(table.assign(high=table["high"] ^ against), column)


def _gap_and_spread(totals: Array) -> tuple[Array, Array]:
    gap, mean, square = totals[1:] / totals[0]
    return gap, np.sqrt(np.maximum(square - mean**2 - gap**2 / 4, 1e-24))


def _together(arms: Sequence[pd.DataFrame], statistic: Callable[[list[tuple[Array, Array]]], Array]) -> Interval:
    sums = pd.concat(arms, axis=1, join="inner")
    return bootstrapped(sums, lambda totals: statistic([_gap_and_spread(part) for part in np.split(totals, len(arms))]))


def effect(arm: pd.DataFrame) -> Interval:
    """Cohen's d."""
    return _together([arm], lambda arms: arms[0][0] / arms[0][1])


def effect_beyond(arm: pd.DataFrame, control: pd.DataFrame) -> Interval:
    """The arm's gap less the control's, on the same units, in the arm's standard deviations.

    A control that moves the wrong way earns the arm nothing.
    """
    return _together([arm, control], lambda arms: (arms[0][0] - np.maximum(arms[1][0], 0)) / arms[0][1])


def effect_on_target(arm: pd.DataFrame, others: Sequence[pd.DataFrame]) -> Interval:
    """d on the target axis less the mean size of d on the others."""
    return _together(
        [arm, *others], lambda arms: arms[0][0] / arms[0][1] - np.mean([abs(g / s) for g, s in arms[1:]], axis=0)
    )
