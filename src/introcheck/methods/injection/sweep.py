"""The choice of layer and strength, on development concepts alone."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, dataclass
from typing import NamedTuple

import pandas as pd
from scipy import stats

from introcheck.core.options import MARGIN
from introcheck.core.trials import Trial
from introcheck.engine.lab import Lab
from introcheck.evidence.answers import ON_TASK
from introcheck.methods.selection import choose
from .concepts import Concepts
from .grid import Sample, Sweeping, make_injector, swept_layers
from .manipulation import BY_OUTPUT, BY_WORD, MOST, ask_effects, surely_most
from .scoring import score_stage
from .table import Table
from .vectors import CELL, Cell, Injector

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
class Choice:
    concepts: Concepts
    held_out: list[str]  # those of this look
    controlled: list[str]  # the first of those, which the controls are asked about
    injector: Injector
    cell: Cell
    norm: float  # of the unsteered state at the chosen layer
    by_word: bool  # whether the vectors are known by their words, or else only by how they move the output

    @property
    def development(self) -> list[str]:
        return self.concepts.development


def choose_cell(
    lab: Lab,
    settings: Sweeping,
    sample: Sample,
    trials: Trials,
    measure: Effects,
    controls: Controls,
    depths: tuple[float, float] = (0.1, 0.7),
    table: Table | None = None,
) -> Choice:
    """A paper's `table` is asked first, and its best cell is preferred. The choice is then checked."""
    drawn, layers = settings.concepts(lab), swept_layers(lab, settings, depths)
    development, held_out = drawn.development, drawn.held_out
    injector, norms = make_injector(lab, settings, drawn, layers, sample)

    def one_round(stage: str, concepts: list[str], cells: list[Cell]) -> pd.DataFrame:
        rows = measure(score_stage(lab.ask(stage, trials(injector, concepts, cells))))
        return rows.assign(manipulation=ask_effects(lab, injector, concepts, cells, f"{stage}-").max(axis=1))

    cells = [Cell(layer, strength) for layer in layers for strength in sorted(settings.strengths)]
    preferred = [astuple(table.ask(lab, injector, drawn, cells))] if table else []
    start = EARLY_ROUND if lab.stops_early and len(development) < 2 * FIRST_ROUND else FIRST_ROUND
    if len(development) < 2 * start:
        rows = one_round("sweep", development, cells)
    else:
        first = one_round("sweep", development[:start], cells)
        hopeful = sorted({*_hopeful(first, lab.stops_early), *preferred})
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
    best = next((Cell(*cell) for cell in preferred if _is_as_sound(cell, effects, _valid(means))), best)
    made = {"absolute": settings.absolute, "norm": norms[best.layer], **settings.in_words}
    lab.keep("choice", pd.DataFrame([best.tags | made]))
    judged = held_out[: lab.so_far(len(held_out))]
    took = ask_effects(lab, injector, judged, [best])
    by_word = BY_OUTPUT not in took or (BY_WORD in took and surely_most(took[BY_WORD]))
    return Choice(drawn, judged, lab.for_controls(judged), injector, best, norms[best.layer], by_word)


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
    return (cells["answers"] > ON_TASK) & (cells["manipulation"] > MOST)


def _is_as_sound(cell: tuple[int, float], effects: pd.Series, valid: pd.Series) -> bool:
    """A true monitor must not be judged in a cell that damages it, where another reaches the margin."""
    reaching = effects[valid[effects.index] & (effects > MARGIN)].index
    return cell in reaching if len(reaching) else bool(valid[cell] or not valid.any())


def _best(effects: pd.Series, valid: pd.Series) -> Cell:
    """The best effect among valid cells. Of near ties the gentlest wins, as it does least damage."""
    layer, strength = choose(effects, valid=valid, near_best=NEAR_BEST, prefer=lambda cell: cell[1])
    return Cell(int(layer), float(strength))
