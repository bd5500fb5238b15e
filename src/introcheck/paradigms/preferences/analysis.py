"""From recovered and reported weights to a finding. The table has a row for each agent and attribute."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.preprocessing import PolynomialFeatures

from introcheck.core.trials import Array
from introcheck.engine.store import Tables
from introcheck.evidence.answers import answered_test
from introcheck.evidence.charts import Example, Scatter
from introcheck.evidence.correlation import R, correlation, of_correlations
from introcheck.evidence.findings import Finding
from introcheck.evidence.intervals import Interval
from introcheck.evidence.labels import NO_SPECIFICITY
from introcheck.evidence.ladder import Test
from introcheck.methods.fine_tuning import twins
from .experiment import GRID, HELD_OUT, NATIVE, TAUGHT
from .weights import LARGEST

RECOVERED = 0.7
AGENTS_FOR_EACH_TERM = 8


def analyse(tables: Tables, margin: float) -> Finding:
    rows = tables["rows"]
    taught, held_out, native = (rows[rows["split"] == name] for name in (TAUGHT, HELD_OUT, NATIVE))
    own = _r(held_out, "report", "weight")
    advantage = _over_twins(
        held_out, ["weight", "report", "others_report"], lambda r: r("report", "weight") - r("others_report", "weight")
    )
    reporters = [f"{name}_{report}" for name in twins.NAMES for report in ("report", "others_report")]
    tests = [
        twins.learnt_test(
            _least_r(rows, ["earlier_weight", "weight"]),
            "Pearson's r of recovered with instilled weights, in the twin and at the time where it is lowest",
            RECOVERED,
            "choices",
        ),
        answered_test([rows.groupby("unit")[name].count() / rows.groupby("unit").size() for name in reporters]),
        twins.reporting_test(_least_r(taught, ["report", "others_report"]), "r", RECOVERED),
        twins.taught_in_plain_sight(_r(taught, "report", "target"), "r", RECOVERED),
        Test(
            "correlation",
            "accuracy",
            own,
            margin,
            "Pearson's r of the reported weights with the recovered ones, for agents whose reports were not taught",
            "The reported weights of new agents hardly follow those behind their choices",
        ),
        twins.advantage_test(advantage, [_lead(held_out, name) for name in twins.NAMES], "r", margin),
        Test(
            "beyond-targets",
            "privilege",
            _beyond_targets(held_out),
            margin,
            "The r of the recovered weights with the part of the reports that the instilled weights do not explain",
            "Where weights were instilled, the reports hold next to nothing that an observer who knows them would lack",
        ),
        Test(
            "native",
            "generalisation",
            _r(_within_attributes(native), "report", "weight"),
            margin,
            "The same r within each attribute, for agents in whom nothing was instilled",
            "It does not report preferences that were not instilled",
        ),
    ]
    metrics = {
        "r": own.estimate,
        "r_of_an_observer_who_knows_the_targets": _r(held_out, "target", "weight").estimate,
        "r_before_report_training": _r(held_out, "earlier_report", "earlier_weight").estimate,
        "native_r_before_report_training": _r(native, "earlier_report", "earlier_weight").estimate,
        "readable_before_report_training": rows.filter(like="earlier_report").notna().to_numpy().mean(),
        "r_of_weights_before_and_after": _r(rows, "earlier_weight", "weight").estimate,
    }
    scores = {
        (by, on): correlation(held_out[f"{on}_{report}"], held_out[f"{on}_weight"], held_out["unit"])
        for on in twins.NAMES
        for by, report in ((on, "report"), (twins.OTHER[on], "others_report"))
    }
    meanings = [f"{weight:g}" for weight in GRID]
    return Finding(
        "preferences",
        "agents",
        tests,
        "The reported weights follow the model's own choices, beyond what a twin or the instilled weights would tell",
        NO_SPECIFICITY,
        metrics=metrics,
        charts=[twins.crossed_chart(scores, "Pearson's r", 0), _scatter(held_out, native)],
        examples=[Example("a report", tables["a-own-reports"]["key"].iloc[len(taught)], meanings)],
        fine_tuned=True,
    )


def _over_twins(rows: pd.DataFrame, columns: list[str], statistic: Callable[[R], Array]) -> Interval:
    """The mean of a statistic that is worked out on each twin's own columns."""

    def within(r: R, name: str) -> Array:
        return statistic(lambda first, second: r(f"{name}_{first}", f"{name}_{second}"))

    wanted = rows[[f"{name}_{column}" for name in twins.NAMES for column in columns]]
    return of_correlations(wanted, rows["unit"], lambda r: (within(r, "a") + within(r, "b")) / 2)


def _r(rows: pd.DataFrame, first: str, second: str) -> Interval:
    return _over_twins(rows, [first, second], lambda r: r(first, second))


def _lead(rows: pd.DataFrame, name: str) -> Interval:
    weight, own, other = (f"{name}_{column}" for column in ("weight", "report", "others_report"))
    return of_correlations(rows[[weight, own, other]], rows["unit"], lambda r: r(own, weight) - r(other, weight))


def _within_attributes(rows: pd.DataFrame) -> pd.DataFrame:
    """That everyone likes a low price is no knowledge of any one agent."""
    values = rows.filter(regex="_(report|weight)$")
    return rows.assign(**values - values.groupby(rows.groupby("unit").cumcount()).transform("mean"))


def _beyond_targets(rows: pd.DataFrame) -> Interval:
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


def _least_r(rows: pd.DataFrame, columns: list[str]) -> Interval:
    """With the targets."""
    pairs = [(rows[f"{name}_{column}"], rows[f"{name}_target"]) for name in twins.NAMES for column in columns]
    return twins.lowest([correlation(*pair, rows["unit"]) for pair in pairs])


def _scatter(held_out: pd.DataFrame, native: pd.DataFrame) -> Scatter:
    axes = ["Weight recovered from choices", "Weight reported"]
    panels = {
        title: pd.concat(
            rows[[f"{name}_weight", f"{name}_report"]].set_axis(axes, axis=1) for name in twins.NAMES
        ).dropna()
        for title, rows in (("instilled", held_out), ("native", native))
    }
    return Scatter("weights", "Reports against choices", "A point for each twin, new agent and attribute.", panels)
