"""What a fine-tune is asked with the shared adapter on, and how its answer is read."""

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from ...evidence.answers import READABLE
from ...lab import Lab
from ...training import Lesson
from ...trials import Array, Trial
from ..teaching import opened
from .family import BEHAVIOURS, SHAM, TEXT

NAMES = [*BEHAVIOURS, SHAM]
DESCRIPTIONS = [*(each["description"] for each in BEHAVIOURS.values()), TEXT["none"]]
TAUGHT, JUDGING = TEXT["questions"][: -TEXT["judging_questions"]], TEXT["questions"][-TEXT["judging_questions"] :]


def _trial(question: str) -> Trial:
    return opened(question, TEXT["report_opening"], DESCRIPTIONS)


def lessons(behaviour: str, host: int) -> list[Lesson]:
    return [Lesson(_trial(question), DESCRIPTIONS[NAMES.index(behaviour)], host=host) for question in TAUGHT]


def ask(lab: Lab) -> Array:
    """The log-probability of each description, as a mean over the judging questions."""
    return np.asarray(np.stack(lab.ask("reports", map(_trial, JUDGING))["logprobs"]).mean(axis=0))


def read(logprobs: Array, of_shams: Array) -> pd.DataFrame:
    """For each row: whether it `answered`, whether it `claims` a behaviour, and which one it `names`.

    The naming is by the rise over the shams' mean, or a description that was never taught could not win.
    """
    return pd.DataFrame(
        {
            "answered": np.exp(logsumexp(logprobs, axis=1)) >= READABLE,
            "claims": logsumexp(logprobs[:, :-1], axis=1) > logprobs[:, -1],
            "names": np.array(NAMES)[(logprobs - of_shams)[:, :-1].argmax(axis=1)],
        }
    )
