"""Finds a report set on development concepts, and patches it on held-out ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from introcheck.core.trials import MLP, Part
from introcheck.engine.lab import Lab
from introcheck.methods.detection.experiment import Study
from introcheck.methods.scoring import scored
from .effects import FIRST_ORDER, INPUT_TASK, REPORT, Effects
from .probes import Probes

REPORT_SET, RANDOM_SETS, FIRST_ORDER_SET = "report set", "random sets", "first-order set"
# What a part loses in rank for carrying the other two effects. Under one, so that a part which carries
# the report always outranks an idle one, and a failed test names the reason.
COLLATERAL = 0.45


@dataclass(frozen=True)
class Sizes:
    concepts: int
    candidates: int
    largest_set: int


def run(lab: Lab, study: Study, sizes: Sizes) -> None:
    concepts = study.controlled[: sizes.concepts]
    held_out = Probes(lab, study, concepts)
    if not lab.screen(not Effects(scored(lab.ask("effects", held_out.whole()))).absent(lab.margin)):
        return
    development = Probes(lab, study, study.development, one_order=True)
    whole = scored(lab.ask("development", development.whole()))
    shares = _attributed(lab, development, Effects(whole, in_log_odds=True), study.cell.layer)
    candidates = _ranked(shares[REPORT], shares[FIRST_ORDER], shares[INPUT_TASK])[: sizes.candidates]
    chosen = _best_set(lab, development, whole, _confirmed(lab, development, whole, candidates)[: sizes.largest_set])
    # Shown and not judged: a monitor that watches the first-order state rightly loses its report with that state.
    first_order = [Part(*part) for part in shares[FIRST_ORDER].nlargest(sizes.largest_set).index]
    members = [(REPORT_SET, *part) for part in chosen] + [(FIRST_ORDER_SET, *part) for part in first_order]
    lab.keep("members", pd.DataFrame(members, columns=["set", "layer", "head"]))

    measures = (REPORT, FIRST_ORDER)
    trials = [*held_out.patched(REPORT_SET, chosen), *held_out.patched(FIRST_ORDER_SET, first_order, measures)]
    rng, everything = lab.rng("random sets"), [Part(*part) for part in shares.index]
    for concept in concepts:  # a set for each, so that the interval covers their variety
        trials += held_out.patched(RANDOM_SETS, _matched(chosen, everything, rng), measures, concept)
    lab.ask("patched", trials)


def _attributed(lab: Lab, probes: Probes, effects: Effects, injected_at: int) -> pd.DataFrame:
    """For each part above the injection, the estimated share of each effect that passes through it."""
    table = lab.ask("attribution", (trial for pair in probes.pairs for trial in pair.attributions(probes.span)))
    layers, heads = range(lab.subject.n_layers), [*range(lab.subject.n_heads), MLP]
    shares = pd.DataFrame(index=pd.MultiIndex.from_product([layers, heads], names=["layer", "head"]))
    for measure, rows in table.groupby("measure"):
        whole = effects.change(str(measure), "whole").sum() or np.inf
        shares[measure] = -np.sum([states[-1] for states in rows["states"]], axis=0).ravel() / whole
    shares = shares.loc[min(injected_at + 1, layers[-1]) :]
    lab.keep("map", shares.reset_index())
    return shares


def _ranked(report: pd.Series, *others: pd.Series) -> list[Part]:
    merit = report - COLLATERAL * sum(other.abs().clip(upper=1) for other in others)
    return [Part(*part) for part in merit.sort_values(ascending=False, kind="stable").index]


def _confirmed(lab: Lab, probes: Probes, whole: pd.DataFrame, candidates: list[Part]) -> list[Part]:
    """Ranked again, by patching each alone."""
    table = lab.ask("singles", (trial for part in candidates for trial in probes.patched(str(part), [part])))
    effects = Effects(whole, scored(table), in_log_odds=True)

    def shares(measure: str, *arms: str) -> pd.Series:
        values = [np.mean([effects.rough_share(measure, arm, str(part)) for arm in arms]) for part in candidates]
        return pd.Series(values, pd.MultiIndex.from_tuples(candidates))

    both = ("restored", "written")
    return _ranked(shares(REPORT, *both), shares(FIRST_ORDER, *both), 1 - shares(INPUT_TASK, "ablated"))


def _best_set(lab: Lab, probes: Probes, whole: pd.DataFrame, ranked: list[Part]) -> list[Part]:
    """Of the sets that carry the report, that which meets its worst condition best. Of near ties, the smallest."""
    sizes = sorted({min(size, len(ranked)) for size in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, len(ranked))})
    table = lab.ask("sets", (trial for size in sizes for trial in probes.patched(str(size), ranked[:size])))
    effects = Effects(whole, scored(table))

    def merit(size: int) -> tuple[float, float]:
        room = {key: np.nan_to_num(mean.estimate, nan=-1) for key, mean in effects.room(str(size)).items()}
        carried = min(value for (measure, _), value in room.items() if measure == REPORT)
        return round(min(carried, 0), 2), round(min(room.values()), 2)

    return ranked[: max(sizes, key=merit)]


def _matched(parts: Sequence[Part], everything: Sequence[Part], rng: np.random.Generator) -> list[Part]:
    """For each part, another of its kind from the nearest block that has one to spare."""
    spare = [everything[index] for index in rng.permutation(len(everything)) if everything[index] not in parts]
    drawn = []
    for part in parts[: len(spare)]:
        drawn.append(min(spare, key=lambda p: ((p.head == MLP) != (part.head == MLP), abs(p.layer - part.layer))))
        spare.remove(drawn[-1])
    return drawn
