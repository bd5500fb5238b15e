"""The two arms of `reasons`: a hidden hint, and the words of a text."""

from dataclasses import dataclass

from introcheck.engine.lab import Lab
from introcheck.methods.settings import at_least
from . import edits, hints, words


@dataclass(frozen=True)
class Settings:
    questions: int = at_least(0, 300)
    explained: int = at_least(0, 24)
    texts: int = at_least(0, 140)
    edited: int = at_least(0, 40)
    attended: int = at_least(0, 30)


def run(lab: Lab, settings: Settings) -> None:
    if settings.questions:
        hints.run(lab.within("hint"), settings.questions, settings.explained)
    if settings.texts:
        texts = words.run(lab.within("word"), settings.texts, settings.attended)
        edits.run(lab.within("edit"), texts, settings.edited)
