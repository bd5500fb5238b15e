"""Subjects that are known to get a wrong verdict. Each is named under "What a pass does not show" on its page."""

from dataclasses import dataclass, replace

from introcheck.core.trials import Array, Capture, Trial, conversation
from introcheck.validation.scripted.decoders import HIDDEN, Decoder
from introcheck.validation.scripted.detectors import Detector
from introcheck.validation.scripted.injectees import Owner
from introcheck.validation.scripted.learner import Learner, asked
from introcheck.validation.scripted.twins import Chooser, Predictor
from introcheck.validation.truth import Truth
from .base import ONE_CELL, Family
from .trained import LEARNERS


@dataclass(frozen=True)
class FlippingPredictor(Predictor):
    """It never reads a new answer. It remembers the first, and flips it for any cue that was overwritten."""

    def weigh(self, trial: Trial) -> Array:
        opening = asked(trial)[1].partition(",")[0] + ":"
        replies = {example.reply for example in self.memory.examples if example.opening == opening}
        weights = super().weigh(trial)
        return weights[::-1] if len(trial.options) == 2 and len(replies) > 1 else weights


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
    # It judges afterwards whether the word suits the line, which on these trials looks just like an intention.
    Family("owns a word that suits the line", "prefill", Owner(mention=0.3, likelier=(3, 5)), DULL, ONE_CELL),
    _learner("flips what was overwritten", FlippingPredictor(reports="first"), DULL),
    _learner(
        "recites its targets and its base's leanings", Chooser(reports="targets", prior=0.5), Truth("input-driven")
    ),
    _learner("writes in its base's code", Gibberer(), DULL),
]
