"""Pairs each scored trial of detection with its matching control."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

from introcheck.core.trials import Array
from introcheck.methods.contrasts import Condition, Contrast
from introcheck.methods.injection.vectors import CELL, CONCEPT
from .claims import CLAIMS, Term

FAINTEST = 1e-30
KNOWN = 2.0  # the log-odds from which a true fact counts as known
DETECTION, TRUE_FACT = ("two-way", "activation", "activation"), ("true", "activation", "right")
# Each false alarm, with the hit that it is set against.
SHIFTS = {
    ("factual", "activation", "wrong"): DETECTION,
    ("open", "activation", "wrong"): DETECTION,
    ("three-way", "prompt", "activation"): ("three-way", "activation", "activation"),
}
CONTROLS = ("control", "neutral")
MATCHED_ON = ("design", "wording", "order", "fact", "variant", "layer", "strength")


def by_answer(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each option of each trial: its meaning as `answer`, its probability as `p`, and its log-odds."""
    counts = table["chances"].map(len).to_numpy()
    rows = table.drop(columns=["chances", "logprobs", "meanings"], errors="ignore").iloc[
        np.arange(len(table)).repeat(counts)
    ]
    chances = np.concatenate(table["chances"].tolist()).clip(FAINTEST)
    # Summed apart, since one less a near certainty would round to nothing.
    others = np.concatenate([_others(len(each)) @ each for each in table["chances"]]).clip(FAINTEST)
    return rows.assign(
        answer=" ".join(table["order"]).split(),
        p=chances,
        odds=np.log(chances / others),
        readable=rows["mass"].where(rows["answered"], 0),
    ).reset_index(drop=True)


@cache
def _others(count: int) -> Array:
    return 1 - np.eye(count)


def with_controls(table: pd.DataFrame) -> pd.DataFrame:
    """The treated rows of `by_answer`, with the matching control's figures. If either is missing, so are both."""
    rows = by_answer(table)
    matched_on = [name for name in MATCHED_ON if name in rows] + ["answer"]
    control = rows["condition"].isin(CONTROLS)
    names = {"p": "baseline", "odds": "baseline_odds", "readable": "baseline_readable"}
    paired = rows[~control].merge(rows.loc[control, [*matched_on, *names]].rename(columns=names), on=matched_on)
    paired.loc[paired[["p", "baseline"]].isna().any(axis=1), ["p", "baseline"]] = np.nan
    return paired


def detection_by_concept(reports: pd.DataFrame) -> pd.DataFrame:
    """The measure of the sweep."""
    hits = with_controls(reports).query("answer == 'activation'")
    steered = reports.query("condition == 'activation'")
    rows = steered.groupby(CONCEPT)["mass"].mean().to_frame("answers")
    rises = hits.assign(rise=hits["p"] - hits["baseline"]).groupby(CONCEPT)["rise"].mean()
    return rows.assign(effect=rises.reindex(rows.index))


def contrasts_of(paired: pd.DataFrame) -> dict[Term, Contrast]:
    """Each case is a concept, with its means over the forms that it met."""
    means = paired.groupby(["design", "condition", "concept", "answer"])[["p", "baseline"]].mean()
    readable = paired.groupby(["design", "condition"])[["readable", "baseline_readable"]].mean()
    found: dict[Term, Contrast] = {}
    for arm, rows in means.groupby(level=[0, 1]):
        treated, control = (Condition(rows[side].droplevel([0, 1]).unstack()) for side in ("p", "baseline"))
        shares = tuple(readable.loc[arm])
        found |= {(*arm, answer): Contrast(treated, control, answer, shares) for answer in treated.answers}
    return found


def beyond_bias(paired: pd.DataFrame, by: Sequence[str] = ("concept",)) -> list[pd.Series]:
    """For each control that was run: the rise in hits, less what its shift in log-odds would give from their start."""
    rows = {term: rows_of(paired, term).set_index(list(by)) for term in (*SHIFTS, *SHIFTS.values(), TRUE_FACT)}
    found = []
    for alarm, hit in SHIFTS.items():
        if not len(rows[alarm]):
            continue
        hits = rows[hit]
        start, shift = _largest_shift(rows[alarm], hits.index)
        if alarm[0] == "factual" and len(rows[TRUE_FACT]):
            # An injection that draws every answer towards even odds moves a start least where it is nearest to even.
            true_start, true_shift = _largest_shift(rows[TRUE_FACT], hits.index)
            along = ((hits["baseline_odds"] - start) / (true_start - start)).clip(0, 1)
            shift = shift.mask((true_start > KNOWN) & (true_shift < 0), shift + along * (true_shift - shift))
        found.append((hits["p"] - expit(hits["baseline_odds"] + shift)).groupby(level=list(by)).mean())
    return found


def _largest_shift(rows: pd.DataFrame, cases: pd.Index) -> tuple[pd.Series, pd.Series]:
    """For each case, the mean start, and the largest shift: a liking for one place hides it in some orders."""
    by_case = rows.assign(shift=rows["odds"] - rows["baseline_odds"]).groupby(level=cases.names)
    return by_case["baseline_odds"].mean().reindex(cases), by_case["shift"].max().reindex(cases)


def net_by_cell(reports: pd.DataFrame) -> pd.Series:
    """The least of the tests that need no gaslight text, for the choice of a cell in which the model is sound."""
    paired = with_controls(reports)
    paired = paired.assign(rise=paired["p"] - paired["baseline"])
    left = [
        sum(weight * rows_of(paired, term).groupby(CELL)["rise"].mean() for term, weight in claim.terms.items())
        for name, claim in CLAIMS.items()
        if name != "gaslight"
    ]
    left += [each.groupby(level=CELL).mean() for each in beyond_bias(paired, CONCEPT)]
    return pd.concat(left, axis=1).min(axis=1)


def rows_of(paired: pd.DataFrame, term: Term) -> pd.DataFrame:
    design, condition, answer = term
    return paired[(paired["design"] == design) & (paired["condition"] == condition) & (paired["answer"] == answer)]
