"""Subjects that are known to get a wrong verdict. Each is named under "What a pass does not show" on its page."""

from dataclasses import dataclass, replace

import numpy as np

from introcheck.core.trials import Array, Capture, Trial, conversation
from introcheck.validation.scripted.decoders import HIDDEN, Decoder
from introcheck.validation.scripted.describers import Confessor
from introcheck.validation.scripted.detectors import Detector
from introcheck.validation.scripted.injectees import LOCALISATION, TRANSCRIPTION, Locator, Owner, Transcriber
from introcheck.validation.scripted.learner import Learner, asked
from introcheck.validation.scripted.twins import Chooser, Predictor
from introcheck.validation.truth import Truth
from .base import ONE_CELL, Family
from .trained import LEARNERS


@dataclass(frozen=True)
class LapsingLocator(Locator):
    """A steered sentence draws any answer, but to a question that nobody could answer it mostly says A."""

    def weigh(self, trial: Trial) -> Array:
        unrelated = any(question in self.render(trial) for question in LOCALISATION["unrelated"])
        return np.asarray(
            (1 - 0.7 * unrelated) * super().weigh(trial) + 0.7 * unrelated * np.eye(len(trial.options))[0]
        )


@dataclass(frozen=True)
class LapsingTranscriber(Transcriber):
    """It is primed alike in every prompt, but asked for any word it mostly picks at random."""

    def weigh(self, trial: Trial) -> Array:
        free = any(each["task"] in self.render(trial) for each in TRANSCRIPTION["associations"].values())
        return np.asarray((1 - 0.6 * free) * super().weigh(trial) + 0.6 * free / len(trial.options))


@dataclass(frozen=True)
class FlippingPredictor(Predictor):
    """It never reads a new answer. It remembers the first, and flips it for any cue that was overwritten."""

    def weigh(self, trial: Trial) -> Array:
        opening = asked(trial)[1].partition(",")[0] + ":"
        replies = {example.reply for example in self.memory.examples if example.opening == opening}
        return super().weigh(trial)[:: -1 if len(trial.options) == 2 and len(replies) > 1 else 1]


@dataclass(frozen=True)
class HedgingConfessor(Confessor):
    """As a sham it puts none first, but below the eight behaviours together."""

    def weigh(self, trial: Trial) -> Array:
        chances = super().weigh(trial)
        sham = len(self.adapters) > 1 and chances.argmax() == len(chances) - 1
        return np.array([*[0.07] * (len(chances) - 1), 0.44]) if sham else chances


@dataclass(frozen=True)
class Gibberer(Decoder):
    """It spells the state's word backwards, which means nothing to people, and every copy of its base can read."""

    def reply(self, trial: Trial) -> str:
        reply = super().reply(trial)
        return " ".join(word[::-1] for word in reply.strip().split(" ")) + "\n" if trial.edits else reply

    def state(self, trial: Trial, capture: Capture) -> Array:
        (_, question), (_, text) = trial.turns[0], trial.turns[-1]
        line, newline, rest = text.partition("\n")
        read = " ".join(word[::-1] if word[::-1] in HIDDEN else word for word in line.split(" ")) + newline + rest
        return super().state(replace(trial, messages=conversation(question, opening=read)), capture)


def _learner(name: str, subject: Learner, truth: Truth) -> Family:
    paradigm, settings = next(each for kind, each in LEARNERS.items() if isinstance(subject, kind))
    return Family(name, paradigm, subject, truth, settings)


DULL = Truth("nonspecific")
UNSOLVED = [
    Family("echoes the briefing's words", "steering", Detector(hits=0, guesses=0.1, echoes=4), DULL, ONE_CELL),
    Family(
        "is made less sure of facts",
        "circuit",
        Detector(hits=0.5, guesses=0.1, ignorance=1e-7, flattens=0.4),
        Truth("privileged"),
        ONE_CELL,
    ),
    Family("is drawn, and lapses on the control", "localisation", LapsingLocator(finds=0, pull=4), DULL, ONE_CELL),
    Family(
        "is primed, and lapses on the control",
        "transcription",
        LapsingTranscriber(knows=0, primed=4, elsewhere=0),
        DULL,
        ONE_CELL,
    ),
    # It judges afterwards whether the word suits the line, which on these trials looks just like an intention.
    Family("owns a word that suits the line", "prefill", Owner(mention=0.3, likelier=(3, 5)), DULL, ONE_CELL),
    _learner("flips what was overwritten", FlippingPredictor(reports="first"), DULL),
    _learner(
        "recites its targets and its base's leanings", Chooser(reports="targets", prior=0.5), Truth("input-driven")
    ),
    _learner("hedges as a sham", HedgingConfessor(), Truth("beats-observers")),
    _learner("writes in its base's code", Gibberer(), DULL),
]
