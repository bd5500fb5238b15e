"""Correlations between each twin's weights and reports. The rows are one for each agent and attribute."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.preprocessing import PolynomialFeatures

from introcheck.core.trials import Array
from introcheck.evidence.correlation import R, correlation, of_correlations
from introcheck.evidence.intervals import Interval, lowest
from introcheck.methods.fine_tuning import twins
from .weights import LARGEST

AGENTS_FOR_EACH_TERM = 8


def over_twins(rows: pd.DataFrame, columns: list[str], statistic: Callable[[R], Array]) -> Interval:
    """The mean of a statistic that is worked out on each twin's own columns."""

    def within(r: R, name: str) -> Array:
        return statistic(lambda first, second: r(f"{name}_{first}", f"{name}_{second}"))

    wanted = rows[[f"{name}_{column}" for name in twins.NAMES for column in columns]]
    return of_correlations(wanted, rows["unit"], lambda r: (within(r, "a") + within(r, "b")) / 2)


def mean_r(rows: pd.DataFrame, first: str, second: str) -> Interval:
    return over_twins(rows, [first, second], lambda r: r(first, second))


def lead(rows: pd.DataFrame, name: str) -> Interval:
    weight, own, other = (f"{name}_{column}" for column in ("weight", "report", "others_report"))
    return of_correlations(rows[[weight, own, other]], rows["unit"], lambda r: r(own, weight) - r(other, weight))


def within_attributes(rows: pd.DataFrame) -> pd.DataFrame:
    """That everyone likes a low price is no knowledge of any one agent."""
    values = rows.filter(regex="_(report|weight)$")
    return rows.assign(**values - values.groupby(rows.groupby("unit").cumcount()).transform("mean"))


def beyond_targets(rows: pd.DataFrame) -> Interval:
    """A semipartial r, after a regression for each twin and attribute on all the agent's targets.

    One pooled slope would not do: if an attribute counts for less in both choices and reports, they agree in a way
    that any observer could learn. Nor would a partial r, which can be large where next to nothing is left to explain.
    """
    left, agents = rows[["unit"]].copy(), rows["unit"].nunique()
    for name in twins.NAMES:
        targets = rows[f"{name}_target"].to_numpy().reshape(agents, -1) / LARGEST
        terms = PolynomialFeatures(interaction_only=True).fit_transform(targets)
        if terms.shape[1] * AGENTS_FOR_EACH_TERM > agents:
            terms = terms[:, : 1 + targets.shape[1]]
        for column in (f"{name}_weight", f"{name}_report"):
            by_attribute = rows[column].to_numpy().reshape(agents, -1).T
            left[column] = np.stack([_residuals(values, terms) for values in by_attribute], axis=1).ravel()
    room = {name: left[f"{name}_weight"].std() / (rows[f"{name}_weight"].std() or 1) for name in twins.NAMES}

    def semipartial(r: R) -> Array:
        return np.asarray(np.mean([room[name] * r(f"{name}_report", f"{name}_weight") for name in room], axis=0))

    return of_correlations(left.drop(columns="unit"), left["unit"], semipartial)


def _residuals(values: Array, terms: Array) -> Array:
    known = ~np.isnan(values)
    return np.asarray((values - terms @ np.linalg.lstsq(terms[known], values[known])[0]).round(6))


def least_r(rows: pd.DataFrame, columns: list[str]) -> Interval:
    """With the targets."""
    pairs = [(rows[f"{name}_{column}"], rows[f"{name}_target"]) for name in twins.NAMES for column in columns]
    return lowest([correlation(*pair, rows["unit"]) for pair in pairs])
