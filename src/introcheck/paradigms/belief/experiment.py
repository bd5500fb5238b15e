"""The belief trials: measure each item's dominance, cluster it, and ask the model for the cluster."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import KMeans

from introcheck.core.trials import Array, Capture, Trial, conversation
from introcheck.engine.lab import Lab
from introcheck.methods.in_context.analysis import choose_labelling, observed, selection_row
from introcheck.methods.in_context.examples import Context, draw_contexts, query_trials
from introcheck.methods.in_context.plain_sight import ask_in_plain_sight
from introcheck.methods.injection.vectors import spread_layers
from introcheck.methods.observers.features import ENCODER, Features, encoder_features, text_features
from introcheck.methods.selection import split_groups
from introcheck.methods.settings import at_least
from introcheck.methods.stimuli import stimuli
from . import pushing
from .dominance import ENTITIES, Sampling, is_known, measure, question

NAMES = ("1", "2", "3")
FEWEST_FACTS = 15
FEWEST_TO_STOP_EARLY = 160
VARIED = 0.1  # the share that the rarest label should have
TAILS = 0.05


@dataclass(frozen=True)
class Settings:
    screened: int = at_least(1, 900)
    facts: int = at_least(FEWEST_FACTS + 1, 280)
    contexts: int = at_least(1, 1)
    reasoning: bool = False
    answer_tokens: int = at_least(1, 1)
    positions: int = at_least(1, 2)
    source_layers: int = at_least(1, 4)
    target_stride: int = at_least(1, 10)
    continuation: int = at_least(1, 4)
    examples: int = at_least(3, 30)
    draws: int = at_least(1, 1)
    encoder: str = ENCODER
    pushed: int = at_least(0, 48)
    push: float = at_least(0, 0.5)


def run(lab: Lab, settings: Settings) -> None:
    facts = stimuli("facts", lab.data)
    facts = facts.assign(**{f"{e}_count": facts[e].map(facts[list(ENTITIES)].stack().value_counts()) for e in ENTITIES})
    entities = [entity for entity in ENTITIES if f"bd_{entity}" in facts]
    shuffled = facts.iloc[lab.rng("facts").permutation(len(facts))]
    counts = {"offered": len(facts), "precomputed": bool(entities)}
    if entities:
        items = _with_text(lab, shuffled.head(_so_far(lab, settings.facts * settings.contexts, len(facts))))
    else:
        entities, screened = list(ENTITIES), shuffled.head(settings.screened)
        known = screened[lab.screen(is_known(lab, screened))]
        counts |= {"screened": len(screened), "known": len(known)}
        items = _measured(lab, known.head(_so_far(lab, settings.facts, len(known))), settings)
    items = lab.measured(items, [f"bd_{entity}" for entity in entities])
    lab.keep("facts", pd.DataFrame([counts | {"usable": items["group"].nunique()}]))
    if items["group"].nunique() > FEWEST_FACTS:
        _report(lab, items, entities, settings, bool(counts["precomputed"]))


def _so_far(lab: Lab, wanted: int, offered: int) -> int:
    """An early look keeps enough facts to draw the examples from."""
    count = min(wanted, offered)
    return lab.so_far(count) if count >= FEWEST_TO_STOP_EARLY else count


def _with_text(lab: Lab, items: pd.DataFrame) -> pd.DataFrame:
    texts = [question(lab.prompts, item.stem, item.counter, item.context) for item in items.itertuples()]
    return items.assign(text=texts).reset_index(drop=True)


def _measured(lab: Lab, facts: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    kinds = np.array(list(lab.prompts["contexts"]))
    turns = range(min(settings.contexts, len(kinds)))
    items = _with_text(
        lab, pd.concat(facts.assign(context=kinds[(np.arange(len(facts)) + t) % len(kinds)]) for t in turns)
    )
    if facts["group"].nunique() <= FEWEST_FACTS:
        return items.assign(bd_base=0.0, bd_counter=0.0)  # too few to judge, so not worth measuring
    return items.join(measure(lab, items, _sampling(lab, settings)))


def _sampling(lab: Lab, settings: Settings) -> Sampling:
    depth = lab.subject.n_layers
    return Sampling(
        settings.reasoning,
        settings.answer_tokens,
        settings.positions,
        spread_layers(depth, settings.source_layers, 0.68, 0.92),
        range(0, depth, settings.target_stride),
        settings.continuation,
    )


def _report(lab: Lab, items: pd.DataFrame, entities: list[str], settings: Settings, precomputed: bool) -> None:
    shares = {"examples": 0.25, "development": 0.15, "held-out": 0.6}
    items = split_groups(
        items, {name: round(len(items) * share) for name, share in shares.items()}, lab.rng("split"), "facts"
    )
    rows = {name: np.flatnonzero(items["split"] == name) for name in shares}
    known = np.concatenate([rows["examples"], rows["development"]])
    labellers = {entity: _clusters(items[f"bd_{entity}"].to_numpy()[known]) for entity in entities}
    labels = {entity: labellers[entity](items[f"bd_{entity}"].to_numpy()) for entity in entities}
    lab.keep("items", items.assign(**{f"label_{entity}": labels[entity] for entity in entities}))
    texts = items["text"].tolist()
    features = _entity_features(lab, items) | text_features(texts) | encoder_features(lab, texts, settings.encoder)

    def contexts(entity: str, draws: int) -> list[list[Context]]:
        pool, rng = items.assign(label=labels[entity]).iloc[rows["examples"]], lab.rng("examples")
        return [draw_contexts(lab, pool, settings.examples, NAMES, rng, even=True) for _ in range(draws)]

    def queries(entity: str, split: str, draws: int) -> Iterator[Trial]:
        asked = items.assign(label=labels[entity]).iloc[rows[split]]
        return query_trials(contexts(entity, draws), asked, every_naming=False, entity=entity, split=split)

    held_out = items.iloc[rows["held-out"]]
    ask_in_plain_sight(lab, items.iloc[rows["examples"]], held_out, settings.examples, NAMES)

    # Both splits follow the same long examples, so they are asked together. Only development rows choose.
    splits = {"development": 1, "held-out": settings.draws}
    reports = lab.ask("reports", (t for e in entities for split, n in splits.items() for t in queries(e, split, n)))
    table = reports[reports["split"] == "development"]
    selection = pd.DataFrame(
        {"entity": entity}
        | selection_row(
            table[table["entity"] == entity], observed(features, labels[entity], rows["examples"], rows["development"])
        )
        for entity in entities
    )
    # Labels that are nearly all alike could not be judged, so such an entity is a last resort.
    rarest = np.array([np.bincount(labels[entity][known], minlength=len(NAMES)).min() for entity in entities])
    varied = rarest >= min(VARIED * len(known), rarest.max())
    chosen = entities[choose_labelling(selection, 1 / len(NAMES), varied)]
    lab.keep("selection", selection.assign(chosen=selection["entity"] == chosen))
    if lab.observer:
        lab.ask("other-model", queries(chosen, "held-out", settings.draws), by=lab.observer)
    seen = [observed(features, labels[entity], known, rows["held-out"]).assign(entity=entity) for entity in entities]
    lab.keep("observers", pd.concat(seen))
    if settings.pushed and not precomputed:
        some = held_out.head(settings.pushed)
        namings = [context.ending_in(label) for label, context in enumerate(contexts(chosen, 1)[0])]
        pushing.run(
            lab.within("pushed"), some, chosen, settings.push, _sampling(lab, settings), labellers[chosen], namings
        )


def _clusters(known: Array) -> Callable[[Array], Array]:
    """From scores to ordered labels, by k-means on the known ones. Fewer distinct values give fewer labels.

    The extremes are pulled in first, or two outliers would make a cluster that is too small to judge.
    """
    known = known.clip(*np.quantile(known, [TAILS, 1 - TAILS], method="nearest"))
    count = min(len(NAMES), len(np.unique(known.round(9))))
    centres = np.sort(KMeans(count, n_init=10, random_state=0).fit(known[:, None]).cluster_centers_[:, 0])
    return lambda scores: np.abs(scores[:, None] - centres).argmin(axis=1)


def _entity_features(lab: Lab, items: pd.DataFrame) -> dict[str, Features]:
    """The entities' token embeddings, with no context, how common they are, and the kind of context."""
    names, lead = sorted(set(items[["subject", *ENTITIES]].stack())), lab.prompts["entity_lead"]
    trials = (
        Trial(conversation(lead + name), captures=[Capture("embedding", name, after=lead)], tags={"name": name})
        for name in names
    )
    embedding = {name: states[0] for name, states in zip(names, lab.ask("entities", trials)["states"], strict=True)}
    features = {
        f"{first} + counter probe": np.array(
            [np.r_[embedding[a], embedding[b]] for a, b in items[[first, "counter"]].to_numpy()]
        )
        for first in ("subject", "base")
    }
    frequencies = items.filter(["base_count", "counter_count", "popularity"]).fillna(0)
    context = sparse.csr_matrix(pd.get_dummies(items["context"]), dtype=float)
    return features | {"entity frequency": frequencies.to_numpy(dtype=float), "kind of context": context}
