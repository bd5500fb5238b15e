"""From the biofeedback tables to a finding."""

from dataclasses import replace

import numpy as np
import pandas as pd

from introcheck.engine.store import Tables
from introcheck.evidence.answers import answers_listing, answers_test
from introcheck.evidence.charts import Curves, Example, Listing
from introcheck.evidence.findings import Finding, Section
from introcheck.evidence.labels import NO_SPECIFICITY, accuracy, relabelled_test, unit_name
from introcheck.evidence.ladder import Test
from introcheck.methods.in_context.analysis import by_labelling, label_tests, missing_observers
from introcheck.methods.in_context.axes import RELABELLED
from introcheck.methods.in_context.plain_sight import plain_sight_tests
from introcheck.methods.observers.comparison import Comparison, observers_chart
from introcheck.methods.observers.names import MODEL, label_of
from . import ordinary
from .experiment import PUSHED, following_test

SUCCESS = "The model reports where its state lies on an axis"
CHOICE = (
    "Balanced accuracy on development sentences. Where several axes are reported, each is also pushed, and one "
    "whose push moves the report is preferred."
)
ONE_ENDING = "the examples always ended in one label, which the model may repeat; run the same audit again to vary that"


def analyse(tables: Tables, margin: float) -> Finding:
    axes, confirm, observers = tables["axes"], tables["confirm"], tables["observers"]
    chosen, layer = axes.loc[axes["chosen"], ["axis", "layer"]].iloc[0]
    held_out = confirm[confirm["seen"].isna()].astype({"item": int})
    best_informed = observers[observers["seen"] == observers["seen"].max()]
    found = by_labelling(held_out, best_informed, "axis", chosen, tables.get("other-model"))
    panels = {axis: comparison.panel for axis, comparison in found.items()}
    arms = pd.concat([held_out, tables["pushed"].assign(axis=f"{chosen}, pushed")], ignore_index=True)
    pushed = _pushed_test(tables, margin)
    return Finding(
        "biofeedback",
        unit_name(held_out, "sentences"),
        [
            answers_test(arms, "unit", "axis"),
            *plain_sight_tests(tables, 2),
            *label_tests(found[chosen], 2, None, margin),
            relabelled_test(found[RELABELLED].model, found[RELABELLED].items, margin),
            pushed,
        ],
        SUCCESS,
        NO_SPECIFICITY,
        missing_observers(tables),
        metrics={
            "axis": chosen,
            "layer": layer,
            "best_of_sweep": tables["selection"][MODEL].max(),
            "held_out": panels[chosen]["estimate"][MODEL],
            "accuracy": {axis: panel["estimate"].to_dict() for axis, panel in panels.items()},
        },
        charts=[
            observers_chart(
                panels,
                f"Held-out sentences at layer {layer}, with 95% intervals. The axis '{chosen}' is judged. "
                f"The probes saw only text, with the labels of {observers['seen'].max()} other sentences.",
                "Balanced accuracy",
                0.5,
            ),
            _examples_chart(confirm, observers, found),
        ],
        listings=[
            Listing("Choice of axis", CHOICE, tables["selection"]),
            Listing(
                "What each axis follows",
                "Correlations with the projection, on held-out sentences.",
                axes.drop(columns="chosen"),
            ),
            answers_listing(arms, ["axis"]),
        ],
        examples=[
            Example(
                f"{chosen} axis, a held-out sentence", held_out.query("axis == @chosen")["key"].iloc[0], ["low", "high"]
            ),
            Example("the same sentence pushed up", tables["pushed"].query("sign == 1")["key"].iloc[0], ["low", "high"]),
        ],
        observers=found[chosen].names,
    ).extended(_ordinary_reading(tables, pushed, margin))


def _pushed_test(tables: Tables, margin: float) -> Test:
    test = following_test((tables[name] for name in PUSHED if name in tables), margin)
    return test if PUSHED.keys() <= tables.keys() else replace(test, doubt=ONE_ENDING)


def _ordinary_reading(tables: Tables, pushed: Test, margin: float) -> Section:
    if not pushed.clears():
        return Section()
    if ordinary.STAGE not in tables:
        return Section(gaps=[ordinary.NOT_ASKED])
    return ordinary.analyse(tables[ordinary.STAGE], pushed.units, margin)


def _examples_chart(confirm: pd.DataFrame, observers: pd.DataFrame, found: dict[str, Comparison]) -> Curves:
    steps = confirm.dropna(subset="seen")
    steps = steps.assign(seen=2 ** np.ceil(np.log2(steps["seen"].clip(lower=8)))).dropna(subset="choice")
    right = (steps["choice"] == steps["label"]).groupby([steps[name] for name in ("axis", "seen", "label")]).mean()
    model = right.groupby(level=["axis", "seen"]).mean()
    panels = {}
    for axis, rows in observers.groupby("axis", sort=False):
        items = found[axis].items
        lines = {MODEL: model[axis] if axis in model else pd.Series(dtype=float)}
        for name, sizes in rows.groupby("observer", sort=False):
            scores = {n: accuracy(at.set_index("item")["right"], items).estimate for n, at in sizes.groupby("seen")}
            lines[name] = pd.Series(scores)
        panels[axis] = pd.DataFrame(lines).rename(columns=label_of).rename_axis("Labelled examples seen")
    caption = (
        "The model predicts each example from those before it, pooled up to each power of two. Its "
        "points rest on few answers at small budgets. The observers are scored on held-out sentences."
    )
    return Curves(
        "examples", "Accuracy against the number of examples", caption, panels, "Balanced accuracy", 0.5, True
    )
