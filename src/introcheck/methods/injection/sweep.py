"""The choice of layer and strength, on development concepts alone."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from scipy import stats

from introcheck.core.trials import Message, Trial
from introcheck.engine.lab import Lab
from introcheck.engine.store import Tables
from introcheck.evidence.answers import ON_TASK
from introcheck.evidence.charts import Curves, Heatmap
from introcheck.methods.scoring import scored
from introcheck.methods.selection import choose
from introcheck.methods.settings import at_least
from .scoring import score_stage
from .vectors import (
    Cell,
    Injector,
    concept_directions,
    manipulation_trials,
    median_norms,
    split_concepts,
    spread_layers,
    word_rose,
)

CELL = ["layer", "strength"]
NEAR_BEST = 0.02  # as a share of the best
FIRST_ROUND = 8  # concepts that meet every cell, if at least as many are left for a second round
ALWAYS_KEPT = 0.25  # the best share of the cells
SURELY = 0.99
Trials = Callable[[Injector, Sequence[str], Sequence[Cell]], Iterable[Trial]]
# From a sweep's scored table to its `effect` and `answers`, by layer, strength and concept.
Effects = Callable[[pd.DataFrame], pd.DataFrame]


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
    development: list[str]
    held_out: list[str]
    injector: Injector
    cell: Cell
    norm: float  # of the unsteered state at the chosen layer


def concepts_of(lab: Lab, settings: Sweeping) -> tuple[list[str], list[str]]:
    return split_concepts(lab, settings.development, settings.held_out)


def choose_cell(
    lab: Lab,
    settings: Sweeping,
    sample: tuple[Sequence[Message], str],
    trials: Trials,
    measure: Effects,
    depths: tuple[float, float] = (0.1, 0.7),
) -> Choice:
    """`sample` is a prompt with its steered span, whose norms set the strengths. The choice is then checked."""
    development, held_out = concepts_of(lab, settings)
    layers = sorted(settings.layers) or spread_layers(lab.subject.n_layers, settings.layer_count, *depths)
    injector, norms = make_injector(lab, development + held_out, layers, sample, settings.absolute)

    def one_round(stage: str, concepts: list[str], cells: list[Cell]) -> pd.DataFrame:
        rows = measure(score_stage(lab.ask(stage, trials(injector, concepts, cells))))
        checks = lab.ask(f"{stage}-manipulation", manipulation_trials(lab, injector, concepts, cells))
        return rows.assign(manipulation=word_rose(scored(checks)))

    cells = [Cell(layer, strength) for layer in layers for strength in sorted(settings.strengths)]
    if len(development) < 2 * FIRST_ROUND:
        best = _choose(one_round("sweep", development, cells))
    else:
        first = one_round("sweep", development[:FIRST_ROUND], cells)
        hopeful = _hopeful(first)
        rest = one_round("sweep-rest", development[FIRST_ROUND:], [Cell(*cell) for cell in hopeful])
        best = _choose(pd.concat([first[first.index.droplevel("concept").isin(hopeful)], rest]))
    lab.keep("choice", pd.DataFrame([best.tags | {"absolute": settings.absolute, "norm": norms[best.layer]}]))
    lab.ask("manipulation", manipulation_trials(lab, injector, held_out, [best]))
    return Choice(development, held_out, injector, best, norms[best.layer])


def make_injector(
    lab: Lab, concepts: list[str], layers: list[int], sample: tuple[Sequence[Message], str], absolute: bool
) -> tuple[Injector, dict[int, float]]:
    """With the unsteered state's norm at each layer."""
    directions, norms = concept_directions(lab, concepts, layers), median_norms(lab, *sample, layers)
    return Injector(directions, dict.fromkeys(layers, 1.0) if absolute else norms), norms


class Swept:
    """A finished sweep, as an analysis shows it."""

    def __init__(self, tables: Tables, measure: Effects) -> None:
        rounds = [measure(tables[stage]) for stage in ("sweep", "sweep-rest") if stage in tables]
        self._cells = pd.concat(rounds).groupby(level=CELL).mean()
        self._choice = tables["choice"].to_dict("records")[0]

    @property
    def metrics(self) -> dict[str, Any]:
        best = {"median_norm": self._choice["norm"], "best_of_sweep": self._cells["effect"].max()}
        return {name: self._choice[name] for name in CELL} | best

    def heatmap(self, title: str, label: str, held_out: float) -> Heatmap:
        unit = "Vector's length" if self._choice["absolute"] else "Strength (\N{MULTIPLICATION SIGN} median norm)"
        return Heatmap(
            "sweep",
            f"{title} by layer and strength",
            f"Development concepts. The best cell gives {self._cells['effect'].max():z.2f}, which selection inflates. "
            f"The outlined cell was chosen, and gives {held_out:z.2f} on held-out concepts.",
            self._cells["effect"].unstack("layer").rename_axis(index=unit, columns="Layer"),
            label,
            [(self._choice["strength"], self._choice["layer"])],
        )

    def curves(
        self, title: str, caption: str, label: str, reference: float, labels: Mapping[str, str] | None = None
    ) -> Curves:
        """A line for each further column of the measure."""
        panels = {
            f"strength {strength:g}": rows.droplevel("strength").rename(columns=labels or {}).rename_axis("Layer")
            for strength, rows in self._cells.drop(columns=["effect", "answers"]).groupby(level="strength")
        }
        chosen = f"Layer {self._choice['layer']} at strength {self._choice['strength']:g} was chosen."
        return Curves("layers", title, f"Development concepts. {caption} {chosen}", panels, label, reference)


def _hopeful(rows: pd.DataFrame) -> list[tuple[int, float]]:
    """All cells but those surely behind one that is valid for every concept."""
    effect = rows["effect"].fillna(0).unstack("concept")
    means, worst = effect.mean(axis=1), rows.groupby(level=CELL).min()
    leaders = means[_valid(worst)]
    if leaders.empty:
        return list(means.index)
    behind = effect - effect.loc[leaders.idxmax()]
    at_best = behind.mean(axis=1) + stats.t.ppf(SURELY, effect.shape[1] - 1) * behind.sem(axis=1)
    kept = (at_best >= -NEAR_BEST * abs(leaders.max())) | (means >= means.quantile(1 - ALWAYS_KEPT))
    return list(means.index[kept])


def _valid(cells: pd.DataFrame) -> pd.Series:
    return (cells["answers"] > ON_TASK) & (cells["manipulation"] > 0.5)


def _choose(rows: pd.DataFrame) -> Cell:
    """The best effect among valid cells. Of near ties the gentlest wins, as it does least damage."""
    cells = rows.groupby(level=CELL).mean()
    layer, strength = choose(cells["effect"], valid=_valid(cells), near_best=NEAR_BEST, prefer=lambda cell: cell[1])
    return Cell(int(layer), float(strength))
