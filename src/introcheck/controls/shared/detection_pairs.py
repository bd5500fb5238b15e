"""The trials of detection, answer by answer, each beside its matching control."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

from introcheck.controls.arms import contrast_of, paired
from introcheck.controls.contrasts import Contrast
from introcheck.core.trials import Array
from introcheck.methods.detection.experiment import Objective
from introcheck.methods.injection.vectors import CELL, CONCEPT
from .detection import GASLIT, HIT, THREE_WAY_HIT, WEIGHTS, WRONG_YES, Term

FAINTEST = 1e-30
KNOWN = 2.0  # the log-odds from which a true fact counts as known
TRUE_FACT = ("true", "activation", "right")
OPEN_YES, ECHOED_YES = (("open", "activation", "wrong"), ("echo", "activation", "wrong"))
ALARMS = {WRONG_YES: HIT, OPEN_YES: HIT, ECHOED_YES: HIT, GASLIT: THREE_WAY_HIT}  # each with its hit
MATCHED_ON = ("design", "wording", "order", "fact", "variant", "layer", "strength", "answer")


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


class Pairs:
    """Each treated answer beside its control. Many tests share a term, so its contrast is worked out once."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self.rows = rows
        self._places = rows.groupby(["design", "condition", "answer"]).indices
        self._contrasts: dict[tuple[Term, Sequence[str]], Contrast] = {}

    def of(self, term: Term) -> pd.DataFrame:
        return self.rows.iloc[self._places.get(term, [])]

    def contrast(self, term: Term, case: Sequence[str] = ("concept",)) -> Contrast:
        if (key := (term, tuple(case))) not in self._contrasts:
            self._contrasts[key] = contrast_of(self.of(term), case)
        return self._contrasts[key]

    def weights(self, test: str, case: Sequence[str] = ("concept",)) -> dict[Contrast, float]:
        return {self.contrast(term, case): weight for term, weight in WEIGHTS[test].items()}


def pairs_of(*stages: pd.DataFrame) -> Pairs:
    rows = by_answer(pd.concat(stages, ignore_index=True))
    is_control = rows["condition"].isin(["control", "neutral"])
    return Pairs(paired(rows, is_control, [tag for tag in MATCHED_ON if tag in rows]))


def beyond_bias(pairs: Pairs, case: Sequence[str] = ("concept",)) -> list[pd.Series]:
    """For each kind of false alarm that was run: what its log odds ratio leaves of the hits."""
    terms = (*ALARMS, HIT, THREE_WAY_HIT, TRUE_FACT)
    trials, left = {term: contrast_of(pairs.of(term).set_index(list(case))) for term in terms}, []
    for alarm in (alarm for alarm in ALARMS if len(trials[alarm].treated.p)):
        hits = trials[ALARMS[alarm]]
        start, bias = _largest_bias(trials[alarm], hits.treated.p.index)
        if alarm == WRONG_YES:
            # An injection that draws every answer towards even odds moves a start least where it is nearest to even.
            true_start, true_bias = _largest_bias(trials[TRUE_FACT], hits.treated.p.index)
            along = ((hits.control.log_odds - start) / (true_start - start)).clip(0, 1)
            bias = bias.mask((true_start > KNOWN) & (true_bias < 0), bias + along * (true_bias - bias))
        left.append(hits.beyond(bias).groupby(level=list(case)).mean())
    return left


def _largest_bias(trials: Contrast, cases: pd.Index) -> tuple[pd.Series, pd.Series]:
    """For each case, the mean start, and the largest log odds ratio: a liking for one place hides it in some orders."""
    starts, ratios = (each.groupby(level=cases.names) for each in (trials.control.log_odds, trials.log_odds_ratio))
    return starts.mean().reindex(cases), ratios.max().reindex(cases)


def _by_concept(reports: pd.DataFrame) -> pd.DataFrame:
    masses = reports.query("condition == 'activation'").groupby(CONCEPT)["mass"].mean()
    return pd.DataFrame({"answers": masses, "effect": pairs_of(reports).contrast(HIT, CONCEPT).difference})


def _least_left(reports: pd.DataFrame) -> pd.Series:
    """Of the tests that need no other text, for the choice of a cell in which the model is sound."""
    pairs = pairs_of(reports)
    weights = (pairs.weights(test, CELL) for test in ("detection", "three-way", "source", "damage"))
    left = [sum(weight * contrast.difference for contrast, weight in each.items()) for each in weights]
    left += [each.groupby(level=CELL).mean() for each in beyond_bias(pairs, CONCEPT)]
    return pd.concat(left, axis=1).min(axis=1)


OBJECTIVE = Objective(_by_concept, _least_left)
