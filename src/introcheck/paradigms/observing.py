"""The rivals that learn a label from the text alone, and the model's contest with them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from ..errors import InputError
from ..evidence.findings import Missing
from ..evidence.labels import in_context_test, labels_test
from ..evidence.ladder import MARGIN, Test
from ..evidence.observers import Features, accuracies, accuracy, observer_test, predict, text_features
from ..lab import Lab
from ..trials import Array
from .in_context import items_of, rightness

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
ENCODER_PROBE, OTHER_MODEL, MODEL = "sentence encoder", "other model", "the model"


@dataclass(frozen=True, eq=False)
class Contest:
    """Who was right about each held-out item, under one labelling."""

    queries: pd.DataFrame
    right: pd.Series
    rivals: dict[str, pd.Series]
    items: pd.DataFrame

    @property
    def panel(self) -> pd.DataFrame:
        return accuracies({MODEL: self.right} | self.rivals, self.items)

    def tests(self, labels: int, margin: float) -> list[Test]:
        return [
            labels_test(self.items, labels),
            in_context_test(self.right, self.items, margin),
            observer_test(self.right, self.rivals, self.items, margin),
        ]


def contests(
    queries: pd.DataFrame, observed: pd.DataFrame, by: str, chosen: str, other_model: pd.DataFrame | None
) -> dict[str, Contest]:
    """One for each labelling in the column `by`. The other model was asked only about the chosen one."""
    return {
        str(name): Contest(
            rows,
            rightness(rows),
            _rivals(observed[observed[by] == name], other_model if name == chosen else None),
            items_of(rows),
        )
        for name, rows in queries.groupby(by, sort=False)
    }


def observer_features(lab: Lab, texts: Sequence[str], encoder: str) -> dict[str, Features]:
    """Keeps the table `encoder`, which says why that observer is absent, if it is."""
    features, fault = text_features(texts), "" if encoder else "The setting `encoder` is empty."
    if lab.encode:
        features[ENCODER_PROBE] = lab.encode(texts)
    elif encoder and not lab.rehearsing:
        from ..models.encoder import downloaded, encode

        try:
            features[ENCODER_PROBE] = encode(downloaded(encoder) if lab.subject.served else encoder, texts)
        except InputError as error:
            fault = str(error)
    lab.keep("encoder", pd.DataFrame({"name": [encoder], "fault": [fault]}))
    return features


def observe(features: Mapping[str, Features], labels: Array, train: Array, test: Array) -> pd.DataFrame:
    """A row for each observer and test item, which says whether it was `right`."""
    rows = [
        pd.DataFrame({"observer": name, "item": test, "right": predict(values, labels, train, test) == labels[test]})
        for name, values in features.items()
    ]
    return pd.concat(rows, ignore_index=True).astype({"right": float})


def _rivals(observed: pd.DataFrame, other_model: pd.DataFrame | None) -> dict[str, pd.Series]:
    rivals = {str(name): rows.set_index("item")["right"] for name, rows in observed.groupby("observer", sort=False)}
    if other_model is not None:
        # Where the other model gives no answer it gets chance, so that it cannot remove items from the test.
        rivals[OTHER_MODEL] = rightness(other_model).fillna(1 / other_model["label"].nunique())
    return rivals


def selection_row(table: pd.DataFrame, observed: pd.DataFrame) -> dict[str, float]:
    """How one candidate labelling fares on development items."""
    items = items_of(table)
    best = max(accuracy(right, items).estimate for right in _rivals(observed, None).values())
    return {MODEL: accuracy(rightness(table), items).estimate, "best observer": best}


def best_shot(selection: pd.DataFrame, chance: float) -> int:
    """The candidate where the model leads the observers, if there is one; else where it is most accurate.

    Accuracy alone would pick the labels that are easiest to read off the text, where even a true
    reader of its own state cannot get ahead.
    """
    model = selection[MODEL].fillna(0)
    lead = model - selection["best observer"].clip(lower=chance)
    return int((lead if lead.max() > MARGIN else model).idxmax())


def missing_encoder(tables: Mapping[str, pd.DataFrame]) -> list[Missing]:
    fault = tables["encoder"]["fault"].iloc[0]
    return [Missing(f"The probe on an independent sentence encoder was not run. {fault}", "privilege")] if fault else []


def missing_observers(tables: Mapping[str, pd.DataFrame]) -> list[Missing]:
    missing = missing_encoder(tables)
    if "other-model" not in tables:
        missing.append(Missing("No other language model was given the same examples. Add --observer MODEL."))
    return missing
