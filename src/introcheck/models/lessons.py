"""Lessons as rows of tokens."""

from dataclasses import replace

from ..errors import InputError
from ..training import Course
from .anatomy import TWO_INVOCATIONS, Anatomy
from .chat import Chat
from .rows import Compiled, Row


def lesson_rows(base: Anatomy, chat: Chat, course: Course) -> tuple[tuple[int, ...], list[Row]]:
    """The tokens that will switch the adapter on, if any, and a row for each lesson."""
    shape, invocation = base.shape, course.recipe.invocation
    if invocation:
        prompt = chat.prompt(course.lessons[0].trial.turns)
        shape = replace(shape, invocation=prompt.ids[slice(*prompt.locate(invocation))])
        if base.shape.invocation not in ((), shape.invocation):
            raise InputError(TWO_INVOCATIONS)
    rows = {}
    for lesson in dict.fromkeys(course.lessons):
        (row,) = Compiled(replace(lesson.trial, options=[lesson.reply], captures=()), chat, shape).rows
        if invocation:
            if row.adapter_from >= len(row.tokens):
                raise InputError(
                    f"A lesson lacks the tokens of {invocation!r}, so the adapter would be off in it. "
                    "Begin a line with that text in every lesson."
                )
            row.frozen = min([row.adapter_from, *(placed.start for placed in row.edits)])
        rows[lesson] = row
    return shape.invocation if invocation else (), [rows[lesson] for lesson in course.lessons]
