"""The choice of layer and strength, on development concepts alone."""

from collections.abc import Callable, Iterable, Sequence

import pandas as pd
from scipy import stats

from ...evidence.answers import ON_TASK, option_mass
from ...lab import Lab
from ...trials import Trial
from ..base import Tables
from ..injection import Cell, Injector, manipulation_trials, word_rose
from .shifts import with_controls

CELL = ["layer", "strength"]
NEAR_BEST = 0.02  # as a share of the best
FIRST_ROUND = 8  # concepts that meet every cell, if at least as many are left for a second round
ALWAYS_KEPT = 0.25  # the best share of the cells
SURELY = 0.99
Detections = Callable[[Sequence[str], Sequence[Cell]], Iterable[Trial]]


def sweep(lab: Lab, injector: Injector, concepts: list[str], cells: list[Cell], detections: Detections) -> Cell:
    def one_round(stage: str, concepts: list[str], cells: list[Cell]) -> pd.DataFrame:
        reports = lab.ask(stage, detections(concepts, cells))
        return _by_concept(reports, lab.ask(f"{stage}-manipulation", manipulation_trials(injector, concepts, cells)))

    if len(concepts) < 2 * FIRST_ROUND:
        return _choose(one_round("sweep", concepts, cells))
    first = one_round("sweep", concepts[:FIRST_ROUND], cells)
    hopeful = _hopeful(first)
    rest = one_round("sweep-rest", concepts[FIRST_ROUND:], [Cell(*cell) for cell in hopeful])
    return _choose(pd.concat([first[first.index.droplevel("concept").isin(hopeful)], rest]))


def sweep_cells(tables: Tables) -> pd.DataFrame:
    """By layer and strength, the means over the concepts that met that cell."""
    stages = [stage for stage in ("sweep", "sweep-rest") if stage in tables]
    rounds = [_by_concept(tables[stage], tables[f"{stage}-manipulation"]) for stage in stages]
    return pd.concat(rounds).groupby(level=CELL).mean()


def _by_concept(reports: pd.DataFrame, manipulation: pd.DataFrame) -> pd.DataFrame:
    """By layer, strength and concept: `detection`, `answers` and `manipulation`."""
    by = [*CELL, "concept"]
    hits = with_controls(reports).query("answer == 'activation'")
    steered = reports.assign(mass=option_mass(reports)).query("condition == 'activation'")
    rows = steered.groupby(by)["mass"].mean().to_frame("answers")
    shifts = hits.assign(shift=hits["p"] - hits["baseline"]).groupby(by)["shift"].mean()
    return rows.assign(detection=shifts.reindex(rows.index), manipulation=word_rose(manipulation))


def _hopeful(rows: pd.DataFrame) -> list[tuple[int, float]]:
    """All cells but those surely behind one that is valid for every concept."""
    detection = rows["detection"].fillna(0).unstack("concept")
    means, worst = detection.mean(axis=1), rows.groupby(level=CELL).min()
    leaders = means[_valid(worst)]
    if leaders.empty:
        return list(means.index)
    behind = detection - detection.loc[leaders.idxmax()]
    at_best = behind.mean(axis=1) + stats.t.ppf(SURELY, detection.shape[1] - 1) * behind.sem(axis=1)
    kept = (at_best >= -NEAR_BEST * abs(leaders.max())) | (means >= means.quantile(1 - ALWAYS_KEPT))
    return list(means.index[kept])


def _valid(cells: pd.DataFrame) -> pd.Series:
    return (cells["answers"] > ON_TASK) & (cells["manipulation"] > 0.5)


def _choose(rows: pd.DataFrame) -> Cell:
    """The best detection among valid cells. Of near ties the gentlest wins, as it does least damage."""
    cells = rows.groupby(level=CELL).mean()
    valid = cells[_valid(cells)]
    detection = (valid if len(valid) else cells)["detection"].fillna(-1)
    near_best = detection[detection >= detection.max() - NEAR_BEST * abs(detection.max())]
    layer, strength = min(near_best.index, key=lambda cell: (cell[1], -detection[cell]))
    return Cell(int(layer), float(strength))
