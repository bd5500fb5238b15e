"""What the built-in paradigms share, for a paradigm of one's own. These names are public, so they are few."""

import copy
from collections.abc import Sequence
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from introcheck.core.errors import InputError, unknown
from introcheck.core.trials import Array
from introcheck.engine.lab import Lab
from introcheck.evidence.added import added_auroc
from introcheck.evidence.intervals import bounded_mean
from introcheck.evidence.ladder import Test
from introcheck.evidence.plain_sight import able, plain_sight_test
from . import selection
from .contrasts import Condition, Contrast
from .injection.vectors import concept_directions
from .observers.comparison import AUROC, Comparison
from .observers.features import text_features
from .observers.fitting import foresee_and_imitate
from .observers.names import OBSERVER, columns
from .scoring import scored
from .sheets import read_prompts


def concept_vectors(lab: Lab, words: Sequence[str], layers: Sequence[int]) -> dict[tuple[str, int], Array]:
    """By word and layer: the mean state over the word's tokens, less the mean over all the words, at unit length.

    It asks the stage `concepts`, so call it once, with every word and layer.
    """
    if len(set(words)) < 2:
        raise InputError("concept_vectors sets each word against the others. Give at least two.")
    asking = copy.copy(lab)
    asking.prompts = read_prompts(__package__, shared=["injection"])
    directions = concept_directions(asking, list(dict.fromkeys(words)), list(layers))
    lab.vectors.update(directions)
    return directions


def choose(effects: pd.Series, valid: pd.Series | None = None) -> Any:
    """The label of the cell, such as a layer and strength, whose effect on development units is largest.

    Only `valid` cells count, unless none is. An effect that could not be measured comes last.
    """
    return selection.choose(effects, valid=valid, missing=-float("inf"))


def contrast(
    treated: pd.DataFrame,
    control: pd.DataFrame,
    by: str | list[str],
    beyond: tuple[pd.DataFrame, pd.DataFrame] | None = None,
) -> pd.Series:
    """For each value of the tags `by`, the rise in an option's probability from the control trials to the treated.

    These are rows of `lab.ask`. The option is the one that the tag `option` numbers, or else the first. A unit with no
    readable answer is NaN. `beyond` has the treated and control trials of a control question: what its shift in
    log-odds would give from the same start is taken off, since a control that starts near certainty cannot rise.
    """
    own = _contrast(treated, control, by)
    return own.rise if beyond is None else own.beyond(_contrast(*beyond, by).shift)


def _contrast(treated: pd.DataFrame, control: pd.DataFrame, by: str | list[str]) -> Contrast:
    def condition(trials: pd.DataFrame) -> Condition:
        rows = _scored(trials, by)
        means = rows.assign(odds=rows["odds"].where(rows["answered"])).groupby(by)[["odds", "p"]].mean()
        return Condition(means[["p"]], odds=means["odds"].to_frame("p"))

    return Contrast(condition(treated), condition(control), "p")


def plain_sight(trials: pd.DataFrame, by: str) -> Test:
    """The test that the model can do the task, from trials in your answer format whose answer any reader has.

    The tag `option` numbers the right option, and the tag `by` names the unit. A model that always gives one answer
    cannot do the task, so the option on which it does worst counts.
    """
    rows = _scored(trials, [by, "option"]).fillna({"p": 0})
    if rows["option"].nunique() < 2:
        raise InputError("In plain sight, one option is always right. Add trials in which another is.")
    right = (bounded_mean(each.groupby(by)["p"].mean()).interval() for _, each in rows.groupby("option"))
    measures = "Probability of the right answer when it is in plain sight, for the answer on which it does worst"
    least = able(1 / rows["chances"].map(len).min())
    return plain_sight_test(min(right, key=lambda each: each.estimate), measures, least)


def against_observers(
    report: ArrayLike, truth: ArrayLike, texts: ArrayLike, units: ArrayLike, margin: float
) -> list[Test]:
    """The tests `observer` and `adds` of the privilege rung: does the report tell more than the text gives away?

    Each argument has a value for each trial. `truth` is 0 or 1, and `report` should be higher where it is 1. `texts`
    has all that the model read. Observers of those are fitted on other units, to the truth and to the report.
    """
    given = {"report": report, "label": truth, "text": texts, "unit": units}
    rows = pd.DataFrame({name: pd.Series(values).to_numpy() for name, values in given.items()})
    rows = rows.dropna().reset_index(drop=True).astype({"report": float, "label": float, "text": str})
    if set(rows["label"]) != {0, 1}:
        raise InputError("against_observers needs a truth of 0 or 1, with some trials of each.")
    features, ranks = text_features(rows["text"].tolist()), rows["report"].rank(pct=True)
    observers = columns(foresee_and_imitate(features, rows["label"], ranks, rows["unit"]), OBSERVER)
    added = added_auroc(rows["report"], pd.DataFrame(observers), rows)
    return Comparison(AUROC, rows["report"], observers, rows).tests(margin, added)


def _scored(trials: pd.DataFrame, tags: str | list[str]) -> pd.DataFrame:
    for name in (name for name in ["logprobs", *([tags] if isinstance(tags, str) else tags)] if name not in trials):
        raise unknown("tag", name, map(str, trials.columns))
    return scored(trials.assign(option=trials["option"].fillna(0)) if "option" in trials else trials)
