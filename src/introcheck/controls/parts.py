"""The controls as plain functions, for a paradigm of one's own that writes its `analyse`."""

import pandas as pd
from numpy.typing import ArrayLike

from introcheck.core.errors import InputError
from introcheck.core.options import MARGIN
from introcheck.evidence.ladder import Test
from introcheck.methods.observers.features import text_features
from introcheck.methods.observers.fitting import foresee_and_imitate
from .arms import contrast_of, paired, with_figures
from .contrasts import Contrast
from .judge import judged
from .kinds import Evidence
from .paired import PlainSight
from .privilege import observers
from .reports import Ranked


def contrast(
    treated: pd.DataFrame,
    control: pd.DataFrame,
    by: str | list[str],
    beyond: tuple[pd.DataFrame, pd.DataFrame] | None = None,
) -> pd.Series:
    """For each value of the tags `by`, an option's probability in the treated trials less that in the control trials.

    These are rows of `lab.ask`. The option is the one that the tag `option` numbers, or else the first. A unit with no
    readable answer is NaN. `beyond` has the treated and control trials of a control question: what its log odds ratio
    would give from the same start is taken off, since a control that starts near certainty cannot move.
    """
    tags = [by] if isinstance(by, str) else list(by)
    own = _contrast(treated, control, tags)
    return own.difference if beyond is None else own.beyond(_contrast(*beyond, tags).log_odds_ratio)


def _contrast(treated: pd.DataFrame, control: pd.DataFrame, by: list[str]) -> Contrast:
    rows = with_figures(pd.concat([treated, control], ignore_index=True), by)
    return contrast_of(paired(rows, rows.index.to_series() >= len(treated), by), by)


def plain_sight(trials: pd.DataFrame, by: str) -> Test:
    """The test that the model can do the task, from trials in your answer format whose answer any reader has.

    The tag `option` numbers the right option, and the tag `by` names the unit. A model that always gives one answer
    cannot do the task, so only the worse half of the options count.
    """
    return judged(PlainSight("trials", by), Evidence({"trials": trials.reset_index(drop=True)}, MARGIN)).tests[0]


def against_observers(
    report: ArrayLike, truth: ArrayLike, texts: ArrayLike, units: ArrayLike, margin: float
) -> list[Test]:
    """The tests `observer` and `adds` of the privilege rung: does the report tell more than the text gives away?

    Each argument has a value for each trial. `truth` is 0 or 1, and `report` should be higher where it is 1. `texts`
    has all that the model read. Observers of those are fitted on other units, to the truth and to the report.
    """
    given = {"report": report, "label": truth, "text": texts, "unit": units}
    rows = pd.DataFrame({name: pd.Series(values).to_numpy() for name, values in given.items()})
    rows = rows.dropna(subset=["label", "text", "unit"]).astype({"report": float, "label": float, "text": str})
    answered = rows.dropna()
    if set(answered["label"]) != {0, 1}:
        raise InputError("against_observers needs a truth of 0 or 1, with some trials of each.")
    features, ranks = text_features(answered["text"].tolist()), answered["report"].rank(pct=True)
    reports = Ranked(rows.join(foresee_and_imitate(features, answered["label"], ranks, answered["unit"])))
    return list(judged(observers(lambda _: reports, "The report's AUROC"), Evidence({}, margin)).tests)
