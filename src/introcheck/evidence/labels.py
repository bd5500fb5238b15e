"""The tests of reported labels, whether the trials are ours or someone's table."""

from dataclasses import replace

import pandas as pd

from .intervals import Interval, Mean, balanced_mean, bounded_mean, counted
from .ladder import Test

RAREST_LABEL = 0.1  # of an equal share
NO_SPECIFICITY = {"specificity": "not-applicable"}  # balanced accuracy already cancels a bias to one answer


def accuracy(right: pd.Series, items: pd.DataFrame) -> Mean:
    """Balanced accuracy. `items` has the columns `label` and `unit`, and `right` shares its index."""
    return balanced_mean(right.reindex(items.index), items["label"], items["unit"])


def above_chance(right: pd.Series, items: pd.DataFrame) -> Mean:
    return accuracy(right, items) - 1 / max(items["label"].nunique(), 1)


def labels_test(items: pd.DataFrame, classes: int) -> Test:
    counts = items["label"].value_counts()
    rarest = items["label"] == (counts.index[-1] if len(counts) >= max(classes, 2) else None)
    interval = bounded_mean(rarest.groupby(items["unit"]).mean()).interval()
    return Test(
        "labels",
        "valid",
        replace(interval, estimate=float(rarest.mean())),
        round(RAREST_LABEL / max(classes, 2), 3),
        "Share of the items that have the rarest label",
        "A label is absent or too rare for accuracy to be judged, so the test says nothing about the model",
    )


def rarer_label(labels: pd.Series, units: pd.Series) -> Interval:
    """The number of units that hold a 0, or that hold a 1 if those are fewer."""
    return min((counted((labels == each).groupby(units).any()) for each in (0, 1)), key=lambda count: count.estimate)


def in_context_test(right: pd.Series, items: pd.DataFrame, margin: float) -> Test:
    return Test(
        "in-context",
        "accuracy",
        above_chance(right, items).interval(),
        margin,
        "Balanced accuracy less chance",
        "The model's reports match its labels little better than chance",
    )


def relabelled_test(right: pd.Series, items: pd.DataFrame, margin: float) -> Test:
    return Test(
        "relabelled",
        "privilege",
        above_chance(right, items).interval(),
        margin,
        "Balanced accuracy less chance, on an axis fitted to permuted labels",
        "Accuracy falls to about chance on an axis that has no meaning in the text, so the model reads the text",
    )


def unit_name(rows: pd.DataFrame, items: str) -> str:
    """Near-duplicates are sampled together, so where there are any, the unit is their group."""
    return items if rows["unit"].nunique() == rows["item"].nunique() else f"groups of {items}"
