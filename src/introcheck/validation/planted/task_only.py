"""The examples that teach a model the answer formats of `steering` on easy questions. None has an injection."""

from introcheck.core.training import TrainingExample, TrainingRun
from introcheck.core.trials import Trial
from introcheck.engine.lab import Lab
from .quizzes import HINTS, INVOCATION, PROMPTS, briefing, on_a_fact
from .recipe import BATCH, pick, recipe

EXAMPLES_PER_QUIZ = 2.5


def training(lab: Lab, steps: int) -> TrainingRun:
    rng, count = lab.rng("lessons"), round(steps * BATCH / EXAMPLES_PER_QUIZ)
    quizzes = [on_a_fact(briefing(None, rng), rng, pick(rng, list(PROMPTS["questions"]))) for _ in range(count)]
    examples = [
        TrainingExample(Trial(quiz.messages(quiz.question(rng))), f" {quiz.label(quiz.right)}", HINTS[quiz.right])
        for quiz in (pick(rng, quizzes) for _ in range(steps * BATCH))
    ]
    return TrainingRun(examples, recipe(lab, INVOCATION))
