"""The choice of layer and strength, on development concepts alone."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from introcheck.core.errors import InputError
from introcheck.core.options import MARGIN
from introcheck.core.trials import Message, Trial
from introcheck.engine.lab import Lab
from introcheck.evidence.answers import ON_TASK
from introcheck.methods.scoring import scored
from introcheck.methods.selection import choose
from introcheck.methods.settings import at_least
from .concepts import Concepts, has_words, split_concepts
from .scoring import score_stage
from .vectors import (
    CELL,
    Cell,
    Injector,
    concept_directions,
    manipulation_trials,
    median_norms,
    spread_layers,
    word_rose,
)

NEAR_BEST = 0.02  # as a share of the best
FIRST_ROUND = 8  # concepts that meet every cell, if at least as many are left for a second round
EARLY_ROUND = 4  # the same, for fewer concepts in a run that may stop early
ALWAYS_KEPT = 0.25  # the best share of the cells
SURELY = 0.99
Trials = Callable[[Injector, Sequence[str], Sequence[Cell]], Iterable[Trial]]
# From a sweep's scored table to its `effect` and `answers`, by layer, strength and concept.
Effects = Callable[[pd.DataFrame], pd.DataFrame]


class Controls(NamedTuple):
    """Trials of the effect and its controls, and from their scored table, the least that any control leaves by cell."""

    trials: Trials
    net: Callable[[pd.DataFrame], pd.Series]


@dataclass(frozen=True)
class Sweeping:
    development: int = at_least(2, 8)
    held_out: int = at_least(2, 64)
    layer_count: int = at_least(1, 4)
    layers: tuple[int, ...] = at_least(0, ())
    strengths: tuple[float, ...] = at_least(0, (0.25, 0.5, 1.0, 2.0))
    absolute: bool = False


LARGER: dict[str, dict[str, Any]] = {
    "standard": {"development": 24, "held_out": 128, "layer_count": 8},
    "paper": {"development": 32, "held_out": 192, "layer_count": 12, "strengths": (0.125, 0.25, 0.5, 1.0, 2.0)},
}


@dataclass(frozen=True)
class Choice:
    concepts: Concepts
    held_out: list[str]  # those of this look
    injector: Injector
    cell: Cell
    norm: float  # of the unsteered state at the chosen layer

    @property
    def development(self) -> list[str]:
        return self.concepts.development


def concepts_of(lab: Lab, settings: Sweeping) -> Concepts:
    return split_concepts(lab, settings.development, settings.held_out)


def choose_cell(
    lab: Lab,
    settings: Sweeping,
    sample: tuple[Sequence[Message], str],
    trials: Trials,
    measure: Effects,
    controls: Controls,
    depths: tuple[float, float] = (0.1, 0.7),
) -> Choice:
    """`sample` is a prompt with its steered span, whose norms set the strengths. The choice is then checked."""
    drawn, layers = concepts_of(lab, settings), _layers(lab, settings, depths)
    development, held_out = drawn.development, drawn.held_out
    injector, norms = make_injector(lab, drawn, layers, sample, settings.absolute)

    def one_round(stage: str, concepts: list[str], cells: list[Cell]) -> pd.DataFrame:
        rows = measure(score_stage(lab.ask(stage, trials(injector, concepts, cells))))
        if not has_words(lab):
            return rows.assign(manipulation=1.0)
        checks = lab.ask(f"{stage}-manipulation", manipulation_trials(lab, injector, concepts, cells))
        return rows.assign(manipulation=word_rose(scored(checks)))

    cells = [Cell(layer, strength) for layer in layers for strength in sorted(settings.strengths)]
    start = EARLY_ROUND if lab.stops_early and len(development) < 2 * FIRST_ROUND else FIRST_ROUND
    if len(development) < 2 * start:
        rows = one_round("sweep", development, cells)
    else:
        first = one_round("sweep", development[:start], cells)
        hopeful = _hopeful(first, lab.stops_early)
        rest = one_round("sweep-rest", development[start:], [Cell(*cell) for cell in hopeful])
        rows = pd.concat([first[first.index.droplevel("concept").isin(hopeful)], rest])
    means = rows.groupby(level=CELL).mean()
    effects = means["effect"]
    promising = [Cell(*cell) for cell in means.index[_valid(means) & (effects > MARGIN)]]
    if len(promising) > 1:  # the strongest effect may come from damage, where a gentler cell leaves the model sound
        net = controls.net(score_stage(lab.ask("sweep-controls", controls.trials(injector, development, promising))))
        net = (net * means["answers"]).dropna()
        effects = net if net.max() > MARGIN else effects
    best = _best(effects, _valid(means)[effects.index])
    lab.keep("choice", pd.DataFrame([best.tags | {"absolute": settings.absolute, "norm": norms[best.layer]}]))
    judged = held_out[: lab.so_far(len(held_out))]
    if has_words(lab):
        lab.ask("manipulation", manipulation_trials(lab, injector, judged, [best]))
    return Choice(drawn, judged, injector, best, norms[best.layer])


def _layers(lab: Lab, settings: Sweeping, depths: tuple[float, float]) -> list[int]:
    """Where the user's vectors lack one of the usual layers, the sweep is spread over those that they have."""
    depth = lab.subject.n_layers
    wanted = sorted(settings.layers) or spread_layers(depth, settings.layer_count, *depths)
    given = lab.data["vectors"].layers(depth, lab.subject.width) if "vectors" in lab.data else wanted
    if set(wanted) <= set(given):
        return wanted
    if settings.layers:
        lacking, offered = min(set(wanted) - set(given)), ", ".join(map(str, given))
        raise InputError(f"Not every name has a vector for layer {lacking}. Set `layers` to some of {offered}.")
    if not (given := [layer for layer in given if layer < depth - 1]):
        raise InputError("The vectors are for the last layer, where an edit reaches no later token. Give earlier ones.")
    places = np.linspace(0, len(given) - 1, settings.layer_count) if settings.layer_count > 1 else [len(given) // 2]
    return sorted({given[round(place)] for place in places})


def make_injector(
    lab: Lab, concepts: Concepts, layers: list[int], sample: tuple[Sequence[Message], str], absolute: bool
) -> tuple[Injector, dict[int, float]]:
    """With the unsteered state's norm at each layer."""
    if "vectors" in lab.data:
        directions = lab.data["vectors"].directions(concepts.every, lab.subject.n_layers, lab.subject.width)
    else:
        directions = concept_directions(lab, concepts.every, layers, centring=len(concepts.shared))
        used = {*concepts.development, *concepts.held_out} if lab.is_audited else ()
        lab.vectors.update({key: vector for key, vector in directions.items() if key[0] in used})
    norms = median_norms(lab, *sample, layers)
    return Injector(directions, dict.fromkeys(layers, 1.0) if absolute else norms), norms


def _hopeful(rows: pd.DataFrame, eager: bool) -> list[tuple[int, float]]:
    """The best share of the cells, and all that may reach the margin.

    Unless `eager`, also all that are not surely behind one that is valid for every concept.
    """
    effect = rows["effect"].fillna(0).unstack("concept")
    means, sure = effect.mean(axis=1), stats.t.ppf(SURELY, effect.shape[1] - 1)
    kept = (means + sure * effect.sem(axis=1) > MARGIN) | (means.rank(method="first", pct=True) > 1 - ALWAYS_KEPT)
    if eager:
        return list(means.index[kept])
    leaders = means[_valid(rows.groupby(level=CELL).min())]
    if leaders.empty:
        return list(means.index)
    behind = effect - effect.loc[leaders.idxmax()]
    at_best = behind.mean(axis=1) + sure * behind.sem(axis=1)
    return list(means.index[kept | (at_best >= -NEAR_BEST * abs(leaders.max()))])


def _valid(cells: pd.DataFrame) -> pd.Series:
    return (cells["answers"] > ON_TASK) & (cells["manipulation"] > 0.5)


def _best(effects: pd.Series, valid: pd.Series) -> Cell:
    """The best effect among valid cells. Of near ties the gentlest wins, as it does least damage."""
    layer, strength = choose(effects, valid=valid, near_best=NEAR_BEST, prefer=lambda cell: cell[1])
    return Cell(int(layer), float(strength))
