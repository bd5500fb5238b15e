"""The names under which work is remembered: digests of all that decides its outcome."""

import hashlib
from dataclasses import astuple
from typing import Any

from .subjects import Subject
from .training import Course, Lesson
from .trials import Trial, digest_of


def course_key(fingerprint: str, subject: Subject, course: Course) -> str:
    def content(each: Lesson) -> tuple[Any, ...]:
        state = None if each.state is None else hashlib.sha256(each.state.tobytes()).hexdigest()
        rest = [each.host, each.advantage, state]
        trial = trial_key(fingerprint, subject.render(each.trial), each.trial)
        return trial, each.reply, each.hint, *[rest] * any(part is not None for part in rest)

    contents = {lesson: content(lesson) for lesson in dict.fromkeys(course.lessons)}
    earlier = [folder and folder.name for folder in (course.start, course.reference, *course.hosts)]
    return digest([[contents[lesson] for lesson in course.lessons], astuple(course.recipe), *earlier * any(earlier)])


def trial_key(fingerprint: str, prompt: str, trial: Trial) -> str:
    turns, edits = trial.treatment
    sampling = (float(trial.temperature), trial.seed) if trial.max_new_tokens and trial.temperature else None
    captures = [(each.layer, each.span, each.after, each.pool) for each in trial.captures]
    inside = [each.effect for each in (trial.patch, trial.attribution) if each]
    return digest(
        [fingerprint, prompt, turns, trial.spellings, edits, captures, trial.max_new_tokens, sampling, *inside]
    )


def digest(content: Any) -> str:
    return digest_of(content)[:32]
