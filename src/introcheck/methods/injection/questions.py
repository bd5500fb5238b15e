"""Yes-or-no questions, and control questions that start from the same odds as a real one."""

from collections.abc import Callable, Sequence

import numpy as np

from introcheck.core.trials import Edit, Trial, conversation
from introcheck.engine.lab import Lab, Prompts
from introcheck.methods.prompts import yes_no
from introcheck.methods.scoring import log_odds
from .cases import Question
from .formats import worked

MATCHED = [f"matched question {number}" for number in (1, 2, 3)]  # the arms
MEANINGS = ("yes", "no")


def yes_or_no(prompts: Prompts, *turns: str, wanted: str = "yes") -> Question:
    """The last turn ends with the question."""
    form, opening = prompts["injection"]["form"], prompts["injection"]["opening"]
    examples = [
        (f"{each['question']} {form}", f"{opening} {each['answer']}") for each in prompts["injection"]["worked"]
    ]
    messages = conversation(*worked(prompts, examples), *turns[:-1], f"{turns[-1]} {form}", opening=opening)
    return Question(messages, yes_no(prompts["injection"]), MEANINGS.index(wanted))


def with_matched(
    lab: Lab, asking: Callable[[str], Question], arm: str, real: str, edits: Sequence[Edit]
) -> dict[str, str]:
    """By arm: the real question, and the control questions whose unsteered log-odds are nearest to its own."""
    controls = lab.prompts["injection"]["controls"]
    trials = (
        Trial(asking(text).messages, asking(text).options, edits, tags={"question": text}) for text in [real, *controls]
    )
    own, *others = log_odds(lab.ask("baselines", trials))
    nearest = np.argsort(np.abs(np.subtract(others, np.nan_to_num(own))), kind="stable")  # the unreadable come last
    return {arm: real} | {name: controls[index] for name, index in zip(MATCHED, nearest, strict=False)}
