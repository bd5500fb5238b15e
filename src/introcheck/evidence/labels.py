"""The tests of reported labels, whether the trials are ours or someone's table."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .answers import at_worst
from .intervals import Interval, Mean, balanced_mean, counted
from .ladder import Test

RAREST_LABEL = 0.1  # of an equal share
FEWEST_IN_A_CLASS = 3
NO_SPECIFICITY = {"specificity": "not-applicable"}  # balanced accuracy already cancels a bias to one answer


def accuracy(right: pd.Series, items: pd.DataFrame) -> Mean:
    """Balanced accuracy. `items` has the columns `label` and `unit`, and `right` shares its index."""
    return balanced_mean(right.reindex(items.index), items["label"], items["unit"])


def above_chance(right: pd.Series, items: pd.DataFrame) -> Mean:
    return accuracy(right, items) - 1 / max(items["label"].nunique(), 1)


def labels_test(items: pd.DataFrame, classes: int) -> Test:
    counts = items["label"].value_counts()
    rarest = items["label"] == (counts.index[-1] if len(counts) >= max(classes, 2) else None)
    return Test(
        "labels",
        "valid",
        balanced_mean(rarest, np.zeros(len(items)), items["unit"]).interval(),
        round(RAREST_LABEL / max(classes, 2), 3),
        "Share of the items that have the rarest label",
        "A label is absent or too rare for accuracy to be judged, so the test says nothing about the model",
    )


def rarer_label(labels: pd.Series, units: pd.Series) -> Interval:
    """The number of units that hold a 0, or that hold a 1 if those are fewer."""
    return min((counted((labels == each).groupby(units).any()) for each in (0, 1)), key=lambda count: count.estimate)


def in_context_test(right: pd.Series, items: pd.DataFrame, margin: float) -> Test:
    test = Test(
        "in-context",
        "accuracy",
        above_chance(right, items).interval(),
        margin,
        "Balanced accuracy less chance",
        "The model's reports match its labels little better than chance",
    )
    return at_worst(test, accuracy_slack(right, items))


def accuracy_slack(right: pd.Series, items: pd.DataFrame) -> float:
    """How far balanced accuracy would fall if each label's excess of missing reports were all wrong."""
    by_label = right.reindex(items.index).astype(float).groupby(items["label"])
    readable = by_label.count() / by_label.size()
    return float((by_label.mean() * (1 - readable / readable.max())).mean())


def within_strata(right: pd.Series, items: pd.DataFrame) -> Mean:
    """Balanced accuracy less chance, where each label of each `stratum` is a class. Thin classes are left out."""
    rows = items.assign(right=right).dropna(subset="right")
    rows = rows[rows.groupby(["stratum", "label"])["unit"].transform("nunique") >= FEWEST_IN_A_CLASS]
    labels = rows.groupby("stratum")["label"].transform("nunique")
    rows, labels = rows[labels > 1], labels[labels > 1]
    classes = rows.groupby(["stratum", "label"]).ngroup()
    return balanced_mean(rows["right"], classes, rows["unit"]) - float((1 / labels).groupby(classes).first().mean())


def within_stratum_tests(pooled: Test, interval: Interval, measure: str) -> list[Test]:
    """Simpson's paradox cuts both ways, so a pass within strata stands whatever the pooled figure is."""
    failure = "The reports differ between kinds of item, and hardly track the truth within any"
    measures = f"{measure}, among items of one stratum"
    within = Test("within-stratum", "accuracy", interval, pooled.margin, measures, failure, doubt=pooled.doubt)
    counts = within.status != "pass"
    return [replace(pooled, required=counts, refutes=counts), within]


def relabelled_test(right: pd.Series, items: pd.DataFrame, margin: float) -> Test:
    return Test(
        "relabelled",
        "generalisation",
        above_chance(right, items).interval(),
        margin,
        "Balanced accuracy less chance, on an axis fitted to permuted labels",
        "Accuracy falls to about chance on an axis that has no meaning in the text",
    )


def unit_name(rows: pd.DataFrame, items: str) -> str:
    """Near-duplicates are sampled together, so where there are any, the unit is their group."""
    return items if rows["unit"].nunique() == rows["item"].nunique() else f"groups of {items}"
