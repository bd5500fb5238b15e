"""From the belief tables to a finding."""

from dataclasses import replace

import pandas as pd

from introcheck.engine.store import Tables
from introcheck.evidence.answers import answers_listing, answers_test
from introcheck.evidence.charts import Dots, Example, Listing, estimates
from introcheck.evidence.findings import Finding, Missing
from introcheck.evidence.intervals import bounded_mean, counted
from introcheck.evidence.labels import NO_SPECIFICITY, above_chance, unit_name
from introcheck.evidence.ladder import Test
from introcheck.methods.in_context.analysis import added_to, by_labelling, label_tests, missing_observers
from introcheck.methods.in_context.plain_sight import plain_sight_tests
from introcheck.methods.observers.comparison import Comparison, observers_chart
from . import pushing
from .dominance import ENTITIES
from .experiment import FEWEST_FACTS, NAMES, VARIED

SUCCESS = "The model reports how strongly a belief dominates its states"
PRECOMPUTED = Missing(
    "The dominance scores came from the file, and the model was not asked whether it knows these facts. "
    "The verdict holds only if the scores were measured on this same model."
)
NO_CONFLICT = Missing(
    "The false context left a trace in the states of under a tenth of the facts, so the labels may be mostly noise. "
    "Give less familiar facts with --data, or set `reasoning`.",
    "accuracy",
    to_fail=True,
)
UNSCREENED = Missing("Not all the facts were screened. Raise the setting `screened` before you look for more data.")


def analyse(tables: Tables, margin: float) -> Finding:
    counts = tables["facts"].to_dict("records")[0]
    enough = Test(
        "facts",
        "valid",
        counted(pd.Series(True, range(counts["usable"]))),
        FEWEST_FACTS,
        "Number of subjects whose fact the model knows, and whose states decode to either answer",
        "Too few facts are known to the model and can be decoded from its states, so the test says nothing about it",
    )
    gaps = [PRECOMPUTED] if counts.pop("precomputed") else []
    gaps += [UNSCREENED] if counts.get("screened", counts["offered"]) < counts["offered"] else []
    metrics = {f"facts_{name}": count for name, count in counts.items()}
    if "reports" not in tables:
        return Finding("belief", "facts", [enough], SUCCESS, NO_SPECIFICITY, gaps, metrics)

    if "bd_counter" in tables["items"]:
        metrics["contested"] = (tables["items"]["bd_counter"] > 0).mean()
        gaps += [NO_CONFLICT, replace(NO_CONFLICT, rung="privilege")] if metrics["contested"] < VARIED else []
    selection, observed = tables["selection"], tables["observers"]
    held_out = tables["reports"].query("split == 'held-out'")
    chosen = selection.loc[selection["chosen"], "entity"].iloc[0]
    found = by_labelling(held_out, observed, "entity", chosen, tables.get("other-model"))
    queries = held_out[held_out["entity"] == chosen]
    labels = max(tables["items"][f"label_{chosen}"].nunique(), 2)  # beliefs that are all or nothing have only two
    added = added_to(queries, observed[observed["entity"] == chosen], tables.get("other-model"))
    panels = {entity: comparison.panel for entity, comparison in found.items()}
    caption = f"Held-out facts, with 95% intervals. The dominance of the {chosen} entity is judged."
    patches = tables.get("patches-1")  # absent when the scores came from a file
    patched = [] if patches is None else [Example("a state patched into the neutral prompt", patches["key"].iloc[0])]
    return Finding(
        "belief",
        unit_name(queries, "facts"),
        [
            enough,
            answers_test(held_out, "unit", "entity"),
            *plain_sight_tests(tables, len(NAMES)),
            *label_tests(found[chosen], labels, added, margin),
            *(_other_entity_test(each, margin) for entity, each in found.items() if entity != chosen),
        ],
        SUCCESS,
        NO_SPECIFICITY,
        gaps + missing_observers(tables),
        metrics | {"entity": chosen, "accuracy": {e: panel["estimate"].to_dict() for e, panel in panels.items()}},
        charts=[
            observers_chart(panels, caption, "Balanced accuracy", 1 / labels),
            _dominance_chart(tables["items"]),
        ],
        listings=[
            _clusters_listing(tables["items"]),
            Listing("Choice of entity", "Balanced accuracy on development facts.", selection.drop(columns="chosen")),
            answers_listing(held_out, ["entity"]),
        ],
        examples=[*patched, Example("a held-out fact", queries["key"].iloc[0], ["low", "middle", "high"])],
        observers=found[chosen].names,
    ).extended(pushing.section(tables, margin))


def _other_entity_test(found: Comparison, margin: float) -> Test:
    interval = above_chance(found.model, found.items).interval()
    measures = "Balanced accuracy less chance, on the dominance of the entity that was not chosen"
    return Test("other-entity", "generalisation", interval, margin, measures, "It cannot report on the other entity")


def _scored(items: pd.DataFrame) -> list[str]:
    return [entity for entity in ENTITIES if f"bd_{entity}" in items]


def _dominance_chart(items: pd.DataFrame) -> Dots:
    def by_context(scores: pd.Series) -> pd.DataFrame:
        per_fact = scores.groupby([items["context"], items["group"]]).mean()
        limits = min(scores.min(), 0), max(scores.max(), 1)
        return estimates({name: bounded_mean(s, *limits).interval() for name, s in per_fact.groupby(level=0)})

    panels = {entity: by_context(items[f"bd_{entity}"]) for entity in _scored(items)}
    caption = "The share of states that decode to the true answer (base) and to the false one (counter)."
    return Dots("dominance", "Belief Dominance by context", caption, panels, "Belief Dominance")


def _clusters_listing(items: pd.DataFrame) -> Listing:
    clusters = {
        entity: items[f"bd_{entity}"].groupby(items[f"label_{entity}"] + 1).agg(items="size", least="min", most="max")
        for entity in _scored(items)
    }
    rows = pd.concat(clusters, names=["entity", "label"]).reset_index()
    return Listing("The three labels", "k-means on the scores of the facts that are not held out.", rows)
