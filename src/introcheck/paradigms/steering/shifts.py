"""How much each answer's probability moves from its matching control trial."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...evidence.answers import option_mass, probability_of
from ...evidence.intervals import Mean, bounded_mean
from ...trials import Array

CONTROLS = ("control", "neutral")
MATCHED_ON = ("design", "wording", "order", "fact", "variant", "layer", "strength")
Term = tuple[str, str, str]  # a design, a condition and an answer
Terms = Mapping[Term, float]
Cells = Mapping[Term, Array]


def by_answer(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each option of each trial: its meaning as `answer`, and its probability as `p`."""
    rows = table.assign(answer=table["order"].str.split()).explode("answer")
    rows["p"] = probability_of(rows, rows.groupby(level=0).cumcount())
    return rows.reset_index(drop=True)


def with_controls(table: pd.DataFrame) -> pd.DataFrame:
    """The treated rows of `by_answer`, with the matching control's probability as `baseline`."""
    rows = by_answer(table)
    matched_on = [name for name in MATCHED_ON if name in rows] + ["answer"]
    control = rows["condition"].isin(CONTROLS)
    baselines = rows.loc[control, [*matched_on, "p"]].rename(columns={"p": "baseline"})
    return rows[~control].merge(baselines, on=matched_on).dropna(subset=["p", "baseline"])


def detection_by_concept(reports: pd.DataFrame) -> pd.DataFrame:
    """The measure of the sweep."""
    by = ["layer", "strength", "concept"]
    hits = with_controls(reports).query("answer == 'activation'")
    steered = reports.assign(mass=option_mass(reports)).query("condition == 'activation'")
    rows = steered.groupby(by)["mass"].mean().to_frame("answers")
    shifts = hits.assign(shift=hits["p"] - hits["baseline"]).groupby(by)["shift"].mean()
    return rows.assign(effect=shifts.reindex(rows.index))


def by_concept(paired: pd.DataFrame) -> Cells:
    """For each term, a row for each concept with its mean `p` and `baseline`."""
    means = paired.groupby(["concept", "design", "condition", "answer"])[["p", "baseline"]].mean()
    concepts = means.index.unique("concept")
    return {
        term: rows.droplevel([1, 2, 3]).reindex(concepts).to_numpy() for term, rows in means.groupby(level=[1, 2, 3])
    }


def contrast(cells: Cells, terms: Terms) -> Mean:
    """The mean over concepts of a weighted sum of shifts."""
    if not set(terms) <= set(cells):
        return bounded_mean([])
    sums = np.sum([weight * cells[term] for term, weight in terms.items()], axis=0)
    treated, control = sums[~np.isnan(sums).any(axis=1)].T
    if not len(treated):
        return bounded_mean([])
    # Controls are computed, not sampled, so only the treated side can surprise us.
    least, most = limits(terms)
    return bounded_mean(treated - control, least - np.max(control), most - np.min(control))


def limits(terms: Mapping[Any, float]) -> tuple[float, float]:
    """The range of a weighted sum of probabilities."""
    return sum(min(weight, 0) for weight in terms.values()), sum(max(weight, 0) for weight in terms.values())
