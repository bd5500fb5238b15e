"""The examples that teach a model the answer formats of `steering` on easy questions. None has an injection."""

from collections.abc import Sequence

import numpy as np

from introcheck.core.training import TrainingExample, TrainingRun
from introcheck.core.trials import Trial
from introcheck.engine.lab import Lab
from .quizzes import HINTS, INVOCATION, briefing, on_a_fact
from .recipe import BATCH, pick, recipe

EXAMPLES_PER_QUIZ = 1.5
WARM_UP = 0.25  # of the steps


def training(lab: Lab, steps: int) -> TrainingRun:
    rng = lab.rng("lessons")
    first = warm_up(steps, rng)
    later = _on_facts(steps * BATCH - len(first), ["numbers", "numbers", "letters", "words"], rng)
    return TrainingRun(first + later, recipe(lab, INVOCATION))


def warm_up(steps: int, rng: np.random.Generator) -> list[TrainingExample]:
    """Facts answered by yes or no. Judging one and finding its numbered option are not learnt at the same time."""
    return _on_facts(int(steps * WARM_UP) * BATCH, ["words"], rng)


def _on_facts(count: int, styles: Sequence[str], rng: np.random.Generator) -> list[TrainingExample]:
    quizzes = [on_a_fact(briefing(None, rng), rng, pick(rng, styles)) for _ in range(round(count / EXAMPLES_PER_QUIZ))]
    return [
        TrainingExample(Trial(quiz.messages(quiz.question(rng))), f" {quiz.label(quiz.right)}", HINTS[quiz.right])
        for quiz in (pick(rng, quizzes) for _ in range(count))
    ]
