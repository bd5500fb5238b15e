"""Reported labels against the observers, for each of several ways to label the items."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from introcheck.core.trials import Array
from introcheck.engine.store import Tables
from introcheck.evidence.added import added_accuracy
from introcheck.evidence.answers import at_worst
from introcheck.evidence.findings import Missing
from introcheck.evidence.intervals import Interval, bounded_mean
from introcheck.evidence.labels import accuracy, in_context_test, labels_test
from introcheck.evidence.ladder import INTERVENTION, Test
from introcheck.methods.contrasts import Contrast
from introcheck.methods.observers.comparison import ACCURACY, Comparison
from introcheck.methods.observers.features import Features, missing_encoder
from introcheck.methods.observers.fitting import classify, observe
from introcheck.methods.observers.guesses import decoded
from introcheck.methods.observers.names import MODEL, OTHER_MODEL, varies
from introcheck.methods.scoring import matches, scored
from introcheck.methods.selection import choose

BEST_OBSERVER = "best observer"


def observed(features: Mapping[str, Features], labels: Array, train: Array, test: Array) -> pd.DataFrame:
    """To store: a row for each observer and test item, with the label that it `said` and whether that was `right`."""
    said = observe(features, pd.Series(labels), [(train, test)], classify).iloc[test]
    rows = said.rename_axis("item").reset_index().melt("item", var_name="observer", value_name="said")
    return rows.assign(right=(rows["said"] == labels[rows["item"]]).astype(float))


def compared(queries: pd.DataFrame, seen: pd.DataFrame, other_model: pd.DataFrame | None = None) -> Comparison:
    """`queries` and `other_model` are scored stages, and `seen` comes from `observed`."""
    observers = {str(name): rows.set_index("item")["right"] for name, rows in seen.groupby("observer", sort=False)}
    if other_model is not None and varies(other_model["choice"]):
        observers[OTHER_MODEL] = _right(other_model.assign(choice=decoded(other_model["choice"], other_model["label"])))
    return Comparison(ACCURACY, _right(queries), observers, queries.groupby("item")[["label", "unit"]].first())


def _right(queries: pd.DataFrame) -> pd.Series:
    """By item: the share of its readable answers that gave its label."""
    return matches(queries["choice"], queries["label"]).groupby(queries["item"]).mean()


def by_labelling(
    queries: pd.DataFrame, seen: pd.DataFrame, by: str, judged: str, other_model: pd.DataFrame | None
) -> dict[str, Comparison]:
    """One for each labelling in the column `by`. The other model was asked only about the judged one."""
    return {
        str(name): compared(rows, seen[seen[by] == name], other_model if name == judged else None)
        for name, rows in queries.groupby(by, sort=False)
    }


def label_tests(found: Comparison, labels: int, added: Interval | None, margin: float) -> list[Test]:
    tests = [labels_test(found.items, labels), in_context_test(found.model, found.items, margin)]
    return tests + found.tests(margin, added)


def added_to(queries: pd.DataFrame, seen: pd.DataFrame, other_model: pd.DataFrame | None) -> Interval | None:
    """By the reports of one labelling. The earliest run folders do not hold what the observers said."""
    if "said" not in seen:
        return None
    guesses = seen.pivot(index="item", columns="observer", values="said").loc[queries["item"]].set_axis(queries.index)
    if other_model is not None and varies(other_model["choice"]):
        guesses[OTHER_MODEL] = other_model["choice"].to_numpy()  # it was asked the same trials, in the same order
    return added_accuracy(queries["choice"], guesses, queries[["label", "unit"]])


def selection_row(queries: pd.DataFrame, seen: pd.DataFrame) -> dict[str, float]:
    """How one candidate labelling fares on development items."""
    found = compared(scored(queries), seen)
    best = max(accuracy(right, found.items).estimate for right in found.observers.values())
    return {MODEL: accuracy(found.model, found.items).estimate, BEST_OBSERVER: best}


def choose_labelling(selection: pd.DataFrame, chance: float, valid: pd.Series | None = None) -> int:
    """The candidate where the model leads the observers, if there is one; else where it is most accurate.

    Accuracy alone would pick the labels that are easiest to read off the text, where even a true
    reader of its own state cannot get ahead.
    """
    model = selection[MODEL].fillna(0)
    return int(choose(model - selection[BEST_OBSERVER].clip(lower=chance), valid=valid, fallback=model))


def missing_observers(tables: Tables) -> list[Missing]:
    missing = missing_encoder(tables)
    if "other-model" not in tables:
        missing.append(Missing("No other language model was given the same examples. Add --observer MODEL."))
    elif not varies(tables["other-model"]["choice"]):
        missing.append(
            Missing("The other model gives one label nearly always, so it does not count. Try another --observer.")
        )
    return missing


def pushed_test(rows: pd.DataFrame, margin: float, measures: str) -> Test:
    """`rows` has trials of each `unit`, pushed with either `sign`. `high` is the label reported, from 0 to 1."""
    high = rows.groupby(["unit", "sign"])["high"].mean().unstack()
    readable = rows["mass"].where(rows["answered"], 0).groupby(rows["sign"]).mean()
    contrast = replace(Contrast.between(high[1], high[-1]), readable=(readable[1], readable[-1]))
    failure = "The report does not follow when the state is moved under an unchanged text, so the model reads the text"
    interval = bounded_mean(contrast.rise, least=-1).interval()
    return at_worst(
        Test("pushed", "privilege", interval, margin, measures, failure, basis=INTERVENTION), contrast.slack()
    )
