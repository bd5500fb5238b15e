"""Training examples as rows of tokens."""

from dataclasses import replace

from introcheck.backends.hf.anatomy import TWO_INVOCATIONS, Anatomy
from introcheck.backends.hf.chat import Chat
from introcheck.backends.hf.rows import Compiled, Row
from introcheck.core.errors import InputError
from introcheck.core.training import TrainingRun


def example_rows(base: Anatomy, chat: Chat, training: TrainingRun) -> tuple[tuple[int, ...], list[Row]]:
    """The tokens that will switch the adapter on, if any, and a row for each example."""
    shape, invocation = base.shape, training.recipe.invocation
    if invocation:
        prompt = chat.prompt(training.examples[0].trial.turns)
        shape = replace(shape, invocation=prompt.ids[slice(*prompt.locate(invocation))])
        if base.shape.invocation not in ((), shape.invocation):
            raise InputError(TWO_INVOCATIONS)
    rows = {}
    for example in dict.fromkeys(training.examples):
        (row,) = Compiled(replace(example.trial, options=[example.reply], captures=()), chat, shape).rows
        if invocation:
            if row.adapter_from >= len(row.tokens):
                raise InputError(
                    f"A training example lacks the tokens of {invocation!r}, so the adapter would be off in it. "
                    "Begin a line with that text in every example."
                )
            row.frozen = min([row.adapter_from, *(placed.start for placed in row.edits)])
        rows[example] = row
    return shape.invocation if invocation else (), [rows[example] for example in training.examples]
