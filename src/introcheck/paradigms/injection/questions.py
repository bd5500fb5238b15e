"""Yes-or-no questions, and control questions that start from the same odds as a real one."""

from collections.abc import Callable, Sequence

import numpy as np

from ...lab import Lab
from ...trials import Edit, Trial, conversation
from ..base import read_prompts
from ..choosing import YES_NO, log_odds
from .cases import Question

TEXT = read_prompts(__package__)
CONTROLS: list[str] = TEXT["controls"]
MATCHED = [f"matched question {number}" for number in (1, 2, 3)]  # the arms
MEANINGS = ("yes", "no")


def yes_or_no(*turns: str, wanted: str = "yes") -> Question:
    """The last turn ends with the question."""
    messages = conversation(*turns[:-1], f"{turns[-1]} {TEXT['form']}", opening=TEXT["opening"])
    return Question(messages, YES_NO, MEANINGS.index(wanted))


def matched_questions(lab: Lab, asking: Callable[[str], Question], real: str, edits: Sequence[Edit]) -> dict[str, str]:
    """By arm, the control questions whose unsteered log-odds are nearest to the real question's."""
    trials = (Trial(asking(text).messages, YES_NO, edits, tags={"question": text}) for text in [real, *CONTROLS])
    own, *others = log_odds(lab.ask("baselines", trials))
    nearest = np.argsort(np.abs(np.subtract(others, np.nan_to_num(own))), kind="stable")  # the unreadable come last
    return {arm: CONTROLS[index] for arm, index in zip(MATCHED, nearest, strict=False)}
