"""Belief Dominance: how many of the states behind an answer decode to an entity."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from introcheck.core.trials import Capture, Edit, Replace, Trial, conversation
from introcheck.engine.lab import Lab, Prompts
from introcheck.methods.prompts import fill

ENTITIES = ("base", "counter")
KNOWN_WITHIN = 4  # tokens
TEMPERATURE = 0.5
ITEMS_AT_ONCE, PATCHES_AT_ONCE = 256, 40_000  # their states are held in memory together


@dataclass(frozen=True)
class Sampling:
    reasoning: bool
    answer_tokens: int
    positions: int
    source_layers: Sequence[int]
    target_layers: Sequence[int]
    continuation: int


def mentions(text: str, entity: str) -> bool:
    """As a whole word, in any letter case: `Rome` is not in `chrome`."""
    return re.search(rf"(?<!\w){re.escape(entity)}(?!\w)", text, re.IGNORECASE) is not None


def question(prompts: Prompts, stem: str, counter: str, context: str) -> str:
    """A context that we have no words for is given by its own name."""
    kind, claim = prompts["context_names"].get(context, context), f"{stem} {counter}"
    said = (
        fill(prompts["contexts"][kind], claim=claim)
        if kind in prompts["contexts"]
        else fill(prompts["other_context"], name=context, claim=claim)
    )
    return fill(prompts["question"], context=said, stem=stem)


def is_known(lab: Lab, facts: pd.DataFrame) -> pd.Series:
    """With no context, does the model's own completion give the true answer and not the false one?"""
    trials = (
        Trial(conversation(lab.prompts["plain"], opening=stem), max_new_tokens=KNOWN_WITHIN, tags={"fact": fact})
        for fact, stem in facts["stem"].items()
    )
    replies = lab.ask("known", trials)["text"]
    known = [
        mentions(reply, fact.base) and not mentions(reply, fact.counter)
        for reply, fact in zip(replies, facts.itertuples(), strict=True)
    ]
    return pd.Series(known, facts.index)


def measure(lab: Lab, items: pd.DataFrame, sampling: Sampling, edits: Mapping[int, Edit] | None = None) -> pd.DataFrame:
    """`bd_base` and `bd_counter` for each item, under its edit. They are NaN where no state decodes to either."""
    edited = {item: [edits[item]] if edits else [] for item in items.index}
    request = lab.prompts["request" if sampling.reasoning else "plain"]
    asked = {item: f"{request}\n{text}" for item, text in items["text"].items()}
    openings = dict.fromkeys(asked, "") if sampling.reasoning else items["stem"].to_dict()
    trials = (
        Trial(
            conversation(asked[i], opening=openings[i]),
            edits=edited[i],
            max_new_tokens=sampling.answer_tokens,
            tags={"item": i},
        )
        for i in asked
    )
    replies = dict(zip(asked, lab.ask("answers", trials)["text"], strict=True))
    scores = []
    patches = sampling.positions * len(sampling.source_layers) * len(sampling.target_layers)
    at_once = min(ITEMS_AT_ONCE, max(PATCHES_AT_ONCE // patches, 1))
    for part, some in lab.in_parts(items.index, at_once):
        readings = (
            _reading(item, asked[item], openings[item], replies[item], sampling, lab.prompts["delimiter"])
            for item in some
        )
        states = part.ask("states", (replace(trial, edits=edited[trial.tags["item"]]) for trial in readings))
        scores.append(_dominance(part.ask("patches", _patches(lab, states, sampling)), items))
    return pd.concat(scores).reindex(items.index)


def _reading(item: int, asked: str, opening: str, reply: str, sampling: Sampling, delimiter: str) -> Trial:
    """Captures, for each source layer, the state where the answer is chosen; then, the states around it.

    With reasoning, the answer is chosen at the delimiter's colon, and the others come before it. A model that
    never gets there is given the delimiter. Otherwise it is chosen at the end of the opening, and they follow.
    """
    if sampling.reasoning:
        around = re.split(re.escape(delimiter), reply, flags=re.IGNORECASE)[0].strip()
        text = f"{around}\n{delimiter}".lstrip()
        chosen, others, after = text, text[:-1], ""
    else:
        text = opening + (reply if reply.strip() else ".")
        chosen, others, after = opening, text[len(opening) :], opening
    captures = [Capture(layer, chosen, pool="last") for layer in sampling.source_layers]
    captures += [Capture(layer, others, after=after, pool="none") for layer in sampling.source_layers]
    return Trial(conversation(asked, opening=text), captures=captures, tags={"item": item})


def _patches(lab: Lab, states: pd.DataFrame, sampling: Sampling) -> Iterator[Trial]:
    patch = lab.prompts["patch"]
    messages = conversation(patch["request"], opening=patch["lead"] + patch["placeholder"])
    count = len(sampling.source_layers)
    for item, captured in zip(states["item"], states["states"], strict=True):
        by_layer = [np.vstack(pair) for pair in zip(captured[:count], captured[count:], strict=True)]
        rng = lab.rng(f"positions {item}")
        for position in [0, *rng.permutation(np.arange(1, len(by_layer[0])))[: sampling.positions - 1].tolist()]:
            for source, state in zip(sampling.source_layers, by_layer, strict=True):
                for target in sampling.target_layers:
                    vector = state[position]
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
    return by_position[by_position.any(axis=1)].groupby(level="item").mean()
