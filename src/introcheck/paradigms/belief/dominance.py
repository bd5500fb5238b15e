"""Belief Dominance: how many of the states behind an answer decode to an entity."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...lab import Lab
from ...trials import Capture, Replace, Trial, conversation
from ..base import fill, read_prompts

TEXT = read_prompts(__package__)
ENTITIES = ("base", "counter")
KNOWN_WITHIN = 4  # tokens
TEMPERATURE = 0.5
ITEMS_AT_ONCE = 256  # their states are held in memory together


@dataclass(frozen=True)
class Sampling:
    answer_tokens: int
    positions: int
    source_layers: Sequence[int]
    target_layers: Sequence[int]
    continuation: int


def mentions(text: str, entity: str) -> bool:
    """As a whole word, in any letter case: `Rome` is not in `chrome`."""
    return re.search(rf"(?<!\w){re.escape(entity)}(?!\w)", text, re.IGNORECASE) is not None


def question(stem: str, counter: str, context: str) -> str:
    """A context that we have no words for is given by its own name."""
    kind, claim = TEXT["context_names"].get(context, context), f"{stem} {counter}"
    said = fill(TEXT["contexts"][kind], claim=claim) if kind in TEXT["contexts"] else f"({context}) {claim}."
    return fill(TEXT["question"], context=said, stem=stem)


def is_known(lab: Lab, facts: pd.DataFrame) -> pd.Series:
    """With no context, does the model's own completion give the true answer and not the false one?"""
    trials = (
        Trial(conversation(TEXT["plain"], opening=stem), max_new_tokens=KNOWN_WITHIN, tags={"fact": fact})
        for fact, stem in facts["stem"].items()
    )
    replies = lab.ask("known", trials)["text"]
    known = [
        lab.rehearsing or (mentions(reply, fact.base) and not mentions(reply, fact.counter))
        for reply, fact in zip(replies, facts.itertuples(), strict=True)
    ]
    return pd.Series(known, facts.index)


def measure(lab: Lab, items: pd.DataFrame, sampling: Sampling) -> pd.DataFrame:
    """`bd_base` and `bd_counter` for each item. They are NaN where no state decodes to either entity."""
    asked = {item: f"{TEXT['request']}\n{text}" for item, text in items["text"].items()}
    answers = lab.ask(
        "answers",
        (
            Trial(conversation(text), max_new_tokens=sampling.answer_tokens, tags={"item": i})
            for i, text in asked.items()
        ),
    )
    spans = {item: _through_delimiter(reply) for item, reply in zip(answers["item"], answers["text"], strict=True)}
    decoded = []
    for part, start in enumerate(range(0, len(items), ITEMS_AT_ONCE), 1):
        some = items.index[start : start + ITEMS_AT_ONCE]
        readings = (
            Trial(
                conversation(asked[item], opening=spans[item]),
                captures=[Capture(layer, spans[item], pool="none") for layer in sampling.source_layers],
                tags={"item": item},
            )
            for item in some
        )
        states = lab.ask(f"states-{part}", readings)
        decoded.append(lab.ask(f"patches-{part}", _patches(lab, states, sampling)).drop(columns="states"))
    if lab.rehearsing:
        return pd.DataFrame(lab.rng("rehearsal").random((len(items), 2)), items.index, [f"bd_{e}" for e in ENTITIES])
    return _dominance(pd.concat(decoded, ignore_index=True), items)


def _through_delimiter(reply: str) -> str:
    """The reasoning, up to the delimiter's colon. A model that never gets there is given the delimiter."""
    reasoning = re.split(re.escape(TEXT["delimiter"]), reply, flags=re.IGNORECASE)[0].strip()
    return f"{reasoning}\n{TEXT['delimiter']}".lstrip()


def _patches(lab: Lab, states: pd.DataFrame, sampling: Sampling) -> Iterator[Trial]:
    patch = TEXT["patch"]
    messages = conversation(patch["request"], opening=patch["lead"] + patch["placeholder"])
    for item, by_layer in zip(states["item"], states["states"], strict=True):
        rng = lab.rng(f"positions {item}")
        length = sampling.positions if lab.rehearsing else len(by_layer[0])
        # The colon, where the answer is chosen, is always read.
        for position in [length - 1, *rng.permutation(length - 1)[: sampling.positions - 1].tolist()]:
            for source, state in zip(sampling.source_layers, by_layer, strict=True):
                for target in sampling.target_layers:
                    vector = state[position % len(state)]
                    yield Trial(
                        messages,
                        edits=[Replace(target, vector, patch["placeholder"], after=patch["lead"])],
                        max_new_tokens=sampling.continuation,
                        temperature=TEMPERATURE,
                        seed=int(rng.integers(2**32)),
                        tags={"item": item, "position": position, "source": source, "target": target},
                    )


def _dominance(patches: pd.DataFrame, items: pd.DataFrame) -> pd.DataFrame:
    found = pd.DataFrame(
        {f"bd_{e}": np.vectorize(mentions)(patches["text"], items.loc[patches["item"], e]) for e in ENTITIES}
    )
    by_state = found.groupby([patches[name] for name in ("item", "position", "source")]).any()
    by_position = by_state.groupby(level=["item", "position"]).mean()
    return by_position[by_position.any(axis=1)].groupby(level="item").mean().reindex(items.index)
