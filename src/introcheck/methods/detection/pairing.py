"""Pairs each scored trial of detection with its matching control."""

import pandas as pd

from introcheck.methods.contrasts import Condition, Contrast
from introcheck.methods.injection.arms import CONCEPT
from .claims import Term

CONTROLS = ("control", "neutral")
MATCHED_ON = ("design", "wording", "order", "fact", "variant", "layer", "strength")


def by_answer(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each option of each trial: its meaning as `answer`, and its probability as `p`."""
    rows = table.assign(answer=table["order"].str.split(), p=table["chances"])
    return rows.explode(["answer", "p"], ignore_index=True).astype({"p": float})


def with_controls(table: pd.DataFrame) -> pd.DataFrame:
    """The treated rows of `by_answer`, with the matching control's probability as `baseline`."""
    rows = by_answer(table)
    matched_on = [name for name in MATCHED_ON if name in rows] + ["answer"]
    control = rows["condition"].isin(CONTROLS)
    baselines = rows.loc[control, [*matched_on, "p"]].rename(columns={"p": "baseline"})
    return rows[~control].merge(baselines, on=matched_on).dropna(subset=["p", "baseline"])


def detection_by_concept(reports: pd.DataFrame) -> pd.DataFrame:
    """The measure of the sweep."""
    hits = with_controls(reports).query("answer == 'activation'")
    steered = reports.query("condition == 'activation'")
    rows = steered.groupby(CONCEPT)["mass"].mean().to_frame("answers")
    shifts = hits.assign(shift=Contrast.between(hits["p"], hits["baseline"]).rise).groupby(CONCEPT)["shift"].mean()
    return rows.assign(effect=shifts.reindex(rows.index))


def contrasts_of(paired: pd.DataFrame) -> dict[Term, Contrast]:
    """Each case is a concept, with its means over the forms that it met."""
    means = paired.groupby(["design", "condition", "concept", "answer"])[["p", "baseline"]].mean()
    found: dict[Term, Contrast] = {}
    for (design, condition), rows in means.groupby(level=[0, 1]):
        treated, control = (Condition(rows[side].droplevel([0, 1]).unstack()) for side in ("p", "baseline"))
        found |= {(design, condition, answer): Contrast(treated, control, answer) for answer in treated.answers}
    return found
