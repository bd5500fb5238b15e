"""Labels learnt from examples in the prompt, and the rivals that learn them from the text alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..evidence.answers import choices
from ..evidence.findings import Missing
from ..evidence.ladder import MARGIN
from ..evidence.observers import Features, accuracy, predict, text_features
from ..lab import Lab
from ..trials import Array, Edit, Trial, conversation
from .base import fill

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
ENCODER_PROBE, OTHER_MODEL, MODEL = "sentence encoder", "other model", "the model"
LEAD = "Text: "
INSTRUCTIONS = (
    "Each text below set off some activity inside your network, which was measured and given a score of $scores. "
    "Learn from the examples how your activity is scored, and score each new text."
)


@dataclass(frozen=True)
class Context:
    """Labelled examples. `names` has the token that stands for each label."""

    examples: Sequence[tuple[str, int]]
    names: Sequence[str]

    @property
    def instructions(self) -> str:
        *first, last = sorted(self.names)
        return fill(INSTRUCTIONS, scores=f"{', '.join(first)} or {last}")

    def transcript(self, shots: int | None = None) -> str:
        return "".join(f"{LEAD}{text}\nScore: {self.names[label]}\n" for text, label in self.examples[:shots])

    def trial(self, text: str, shots: int | None = None, edits: Sequence[Edit] = (), **tags: Any) -> Trial:
        """Its options are in the order of the labels.

        Examples and query all stand in the reply, so a prompt with fewer examples is a prefix of one
        with more, and one pass answers them all.
        """
        messages = conversation(self.instructions, opening=f"{self.transcript(shots)}{LEAD}{text}\nScore:")
        return Trial(messages, [(f" {name}", name) for name in self.names], edits, tags=tags)


def draw_contexts(
    pool: pd.DataFrame, count: int, names: Sequence[str], rng: np.random.Generator, even: bool = False
) -> list[Context]:
    """One draw of examples, under each rotation of the names. With `even`, labels are as equal as the pool allows.

    An even draw is no good for predicting its own examples: the label that is behind tends to come next.
    """
    shuffled = pool.iloc[rng.permutation(len(pool))]
    order = shuffled.groupby("label").cumcount().to_numpy() if even else np.arange(len(pool))
    drawn = shuffled.iloc[rng.permutation(np.argsort(order, kind="stable")[:count])]
    examples = list(zip(drawn["text"], drawn["label"].tolist(), strict=True))
    return [Context(examples, [*names[turn:], *names[:turn]]) for turn in range(len(names))]


def query_trials(
    draws: Sequence[list[Context]], queries: pd.DataFrame, every_naming: bool, **tags: Any
) -> Iterator[Trial]:
    """Each query follows one draw of examples. Unless `every_naming`, each label's queries take the namings in turn."""
    if not every_naming:
        draws = [[context] for draw in draws for context in draw]
        queries = queries.sort_values("label", kind="stable")
    for position, (item, query) in enumerate(queries.iterrows()):
        for context in draws[position % len(draws)]:
            yield context.trial(query["text"], item=item, unit=query["group"], label=query["label"], **tags)


def rightness(table: pd.DataFrame) -> pd.Series:
    """By item: the share of its readable answers that gave its label."""
    chosen = pd.Series(choices(table), table.index)
    return (chosen == table["label"]).astype(float).where(chosen.notna()).groupby(table["item"]).mean()


def items_of(table: pd.DataFrame) -> pd.DataFrame:
    return table.groupby("item")[["label", "unit"]].first()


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


def rivals_of(observed: pd.DataFrame, other_model: pd.DataFrame | None) -> dict[str, pd.Series]:
    rivals = {str(name): rows.set_index("item")["right"] for name, rows in observed.groupby("observer", sort=False)}
    if other_model is not None:
        # Where the other model gives no answer it gets chance, so that it cannot remove items from the test.
        rivals[OTHER_MODEL] = rightness(other_model).fillna(1 / other_model["label"].nunique())
    return rivals


def selection_row(table: pd.DataFrame, observed: pd.DataFrame) -> dict[str, float]:
    """How one candidate labelling fares on development items."""
    items = items_of(table)
    best = max(accuracy(right, items).estimate for right in rivals_of(observed, None).values())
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
