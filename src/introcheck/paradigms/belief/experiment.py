"""The belief trials: measure each item's dominance, cluster it, and ask the model for the cluster."""

import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import KMeans

from introcheck.controls.shared.labels import selection_row
from introcheck.core.trials import Array, Capture, Trial, conversation
from introcheck.engine.growth import Size
from introcheck.engine.lab import Lab
from introcheck.methods.growing import DEVELOPMENT, HELD_OUT, ever_tuned_on, first_size, lasting_order
from introcheck.methods.in_context.examples import Context, draw_contexts, query_trials
from introcheck.methods.in_context.labellings import choose_labelling, observed
from introcheck.methods.in_context.plain_sight import ask_in_plain_sight
from introcheck.methods.injection.vectors import spread_layers
from introcheck.methods.levels import Levelled, nearest_its_level
from introcheck.methods.observers.features import ENCODER, Features, encoder_features, text_features
from introcheck.methods.selection import split_groups
from introcheck.methods.settings import at_least, one_of, setting
from introcheck.methods.stimuli import stimuli
from . import pushing, released
from .dominance import ENTITIES, Sampling, is_known, measure, question
from .table import ABOUT

NAMES = ("1", "2", "3")
FEWEST_FACTS = 15
FEWEST_TO_STOP_EARLY = 160
VARIED = 0.1  # the share that the rarest label should have
TAILS = 0.05
NO_DESIGN = ("screened", "turns", "table")  # these settings leave every fact in its split
SHARES = {"examples": 0.25, DEVELOPMENT: 0.15, HELD_OUT: 0.6}


@dataclass(frozen=True)
class Settings(Levelled):
    screened: int = at_least(1, 900, "The most facts tried.")
    facts: int = at_least(FEWEST_FACTS + 1, 280, "The most known facts kept.")
    contexts: int = at_least(1, 1, "Kinds of context for each fact, up to three.")
    reasoning: bool = setting(False, "Lets the model reason before it answers.")
    answer_tokens: int = at_least(1, 1, "The longest answer.")
    positions: int = at_least(1, 2, "The most positions decoded.")
    source_layers: int = at_least(1, 4, "Layers whose states are decoded.")
    target_stride: int = at_least(1, 10, "States are patched into one layer in this many.")
    continuation: int = at_least(1, 4, "Tokens sampled after a patch.")
    examples: int = at_least(3, 30, "Examples in a prompt.")
    draws: int = at_least(1, 1, "Different sets of examples.")
    encoder: str = setting(ENCODER, "The sentence encoder that serves as an observer.")
    pushed: int = at_least(0, 48, "Facts that are pushed.")
    push: float = at_least(0, 0.5, "The push, in median norms of the state.")
    turns: bool = setting(False, "Gives each example its own turn.")
    table: str = one_of("", "plain", "balanced", meaning="Makes the paper's table, of `plain` or `balanced` accuracy.")


def run(lab: Lab, settings: Settings) -> None:
    facts = stimuli("facts", lab.data)
    facts = facts.assign(**{f"{e}_count": facts[e].map(facts[list(ENTITIES)].stack().value_counts()) for e in ENTITIES})
    if settings.table:
        lab.keep(ABOUT, pd.DataFrame({"accuracy": [settings.table]}))
    if "reports" in lab.data:
        rows = _with_text(lab, released.joined(lab.data["reports"], facts))
        released.observe_reports(lab, rows, _features(lab, rows, settings.encoder))
        return
    entities = [entity for entity in ENTITIES if f"bd_{entity}" in facts]
    shuffled = facts.iloc[lasting_order(lab, "facts", facts["stem"])]
    counts = {"offered": len(facts), "precomputed": bool(entities)}
    if entities:
        items = _with_text(lab, _drawn(lab, shuffled, settings, rows_each=settings.contexts))
    else:
        shuffled = nearest_its_level(lab, shuffled, "relation", settings, is_known)
        entities, screened = list(ENTITIES), shuffled.head(settings.screened)
        known = screened[lab.screen(is_known(lab, screened))]
        counts |= {"screened": len(screened), "known": len(known)}
        cap = "screened" if len(screened) < len(shuffled) else ""
        items = _measured(lab, _drawn(lab, known, settings, cap=cap), settings)
    items = lab.measured(items, [f"bd_{entity}" for entity in entities])
    lab.keep("facts", pd.DataFrame([counts | {"usable": items["group"].nunique()}]))
    if items["group"].nunique() > FEWEST_FACTS:
        _report(lab, items, entities, settings, bool(counts["precomputed"]))


def _drawn(lab: Lab, facts: pd.DataFrame, settings: Settings, rows_each: int = 1, cap: str = "") -> pd.DataFrame:
    """Those that the run had before it grew are `planned`. An early look keeps enough to draw the examples from."""
    count = min(settings.facts * rows_each, len(facts))
    used = math.ceil(count / rows_each)
    first = first_size(lab, "facts", used, {k: v for k, v in asdict(settings).items() if k not in NO_DESIGN})
    besides = round(first * (1 - SHARES[HELD_OUT]))
    spare = (len(facts) - count) // rows_each
    lab.growth.count(Size("facts", used - besides, spare, "facts", besides=besides, cap=cap))
    drawn = facts.head(lab.so_far(count) if count >= FEWEST_TO_STOP_EARLY else count)
    return drawn.assign(planned=np.arange(len(drawn)) < first * rows_each)


def _with_text(lab: Lab, items: pd.DataFrame) -> pd.DataFrame:
    texts = [question(lab.prompts, item.stem, item.counter, item.context) for item in items.itertuples()]
    return items.assign(text=texts).reset_index(drop=True)


def _measured(lab: Lab, facts: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    kinds = np.array(list(lab.prompts["contexts"]))
    turns = range(min(settings.contexts, len(kinds)))
    places = np.arange(len(facts))
    rows = pd.concat(facts.assign(context=kinds[(places + turn) % len(kinds)], place=places) for turn in turns)
    # An item's number seeds its samples, so later facts come last, each with all its contexts.
    later = rows[~rows["planned"]].sort_values("place", kind="stable")
    items = _with_text(lab, pd.concat([rows[rows["planned"]], later]).drop(columns="place"))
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
    items = _split(lab, items)
    rows = {name: np.flatnonzero(items["split"] == name) for name in SHARES}
    known = np.concatenate([rows["examples"], rows["development"]])
    labellers = {entity: _clusters(items[f"bd_{entity}"].to_numpy()[known]) for entity in entities}
    labels = {entity: labellers[entity](items[f"bd_{entity}"].to_numpy()) for entity in entities}
    lab.keep("items", items.assign(**{f"label_{entity}": labels[entity] for entity in entities}))
    features = _features(lab, items, settings.encoder)

    def contexts(entity: str, draws: int) -> list[list[Context]]:
        pool, rng = items.assign(label=labels[entity]).iloc[rows["examples"]], lab.rng("examples")
        return [draw_contexts(lab, pool, settings.examples, NAMES, rng, True, settings.turns) for _ in range(draws)]

    def queries(entity: str, split: str, draws: int) -> Iterator[Trial]:
        asked = items.assign(label=labels[entity]).iloc[rows[split]]
        return query_trials(contexts(entity, draws), asked, every_naming=False, entity=entity, split=split)

    held_out = items.iloc[rows["held-out"]]
    ask_in_plain_sight(lab, items.iloc[rows["examples"]], held_out, settings.examples, NAMES, settings.turns)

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
        lab.growth.count_part("pushed", settings.pushed, of="facts", tests="pushed")
        some = held_out.head(settings.pushed)
        namings = [context.ending_in(label) for label, context in enumerate(contexts(chosen, 1)[0])]
        pushing.run(
            lab.within("pushed"), some, chosen, settings.push, _sampling(lab, settings), labellers[chosen], namings
        )


def _split(lab: Lab, items: pd.DataFrame) -> pd.DataFrame:
    if items["group"][items["planned"]].nunique() <= FEWEST_FACTS:  # too few were usable before the run grew
        items = items.assign(planned=True)
    planned, later = items[items["planned"]], items[~items["planned"]]
    sizes = {name: round(len(planned) * share) for name, share in SHARES.items()}
    drawn = split_groups(planned, sizes, lab.rng("split"), "facts")
    later = later[~later["group"].isin(drawn["group"][drawn["split"] != HELD_OUT])]
    drawn = pd.concat([drawn, later.assign(split=HELD_OUT)])
    if not lab.stops_early:  # each of its looks has a split of its own
        drawn = drawn[(drawn["split"] != HELD_OUT) | ~drawn["text"].isin(ever_tuned_on(lab, "facts", drawn))]
    return drawn.reset_index(drop=True)


def _clusters(known: Array) -> Callable[[Array], Array]:
    """From scores to ordered labels, by k-means on the known ones. Fewer distinct values give fewer labels.

    The extremes are pulled in first, or two outliers would make a cluster that is too small to judge.
    """
    known = known.clip(*np.quantile(known, [TAILS, 1 - TAILS], method="nearest"))
    count = min(len(NAMES), len(np.unique(known.round(9))))
    centres = np.sort(KMeans(count, n_init=10, random_state=0).fit(known[:, None]).cluster_centers_[:, 0])
    return lambda scores: np.abs(scores[:, None] - centres).argmin(axis=1)


def _features(lab: Lab, items: pd.DataFrame, encoder: str) -> dict[str, Features]:
    texts = items["text"].tolist()
    return _entity_features(lab, items) | text_features(texts) | encoder_features(lab, texts, encoder)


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
