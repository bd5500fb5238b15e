"""Scripted subjects for `autoencoder`."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from introcheck.core.trials import Array, Capture, Trial
from introcheck.methods.stimuli import stimuli
from introcheck.paradigms.autoencoder.contexts import STEM, words
from introcheck.paradigms.registry import PARADIGMS
from .base import chance, noise
from .learner import Learner, asked

PROMPTS = PARADIGMS["autoencoder"].prompts

HIDDEN = ("zebu", "quoin", "fjord", "kudzu", "oxbow", "yurt")
CODE = "xx"


def _state_of(word: str) -> Array:
    """Mostly one of a few kinds, and a little the word's own."""
    return noise("kind", int(noise("sort", word)[:8].argmax())) + 0.3 * noise("word", word)


@cache
def _vocabulary() -> tuple[list[str], Array]:
    known = sorted({*HIDDEN, *(word for text in stimuli("sentences")["text"] for word in words(text))})
    states = np.stack([_state_of(word) for word in known])
    return known, states / np.linalg.norm(states, axis=1, keepdims=True)


@dataclass(frozen=True)
class Decoder(Learner):
    """Its state holds one word: a `hidden` one that no reader of the text can work out, or the `first` or `last`.

    As verbaliser it writes that word `plainly`, in `plurals`, in a `code` once it is rewarded, `blindly`, or `never`.
    Or it writes the word `backwards`, which means nothing to people, and which every copy of its base can read.
    """

    holds: str = "hidden"
    writes: str = "plainly"
    slips: float = 0.0  # the share of the states for which it writes another word

    def _held(self, text: str) -> str:
        hidden = HIDDEN[int(noise(self.seed, text)[: len(HIDDEN)].argmax())]
        return {"hidden": hidden, "first": words(text)[0], "last": words(text)[-1]}[self.holds]

    def state(self, trial: Trial, capture: Capture) -> Array:
        question, text = trial.turns[0][1], trial.turns[-1][1]
        if question == PROMPTS["continue"]:
            return _state_of(self._held(text))
        word = (words(text.partition("\n")[0]) or [PROMPTS["mask"]])[0 if capture.pool == "last" else -1]
        word = word[::-1] if word[::-1] in HIDDEN else word
        if word.startswith(CODE):  # only a reconstructor that was taught on samples reads it
            word = word.removeprefix(CODE) if len(self.memory.stages) > 1 else PROMPTS["mask"]
        return _state_of(word.removesuffix("s") if self.writes == "plurals" and word not in _vocabulary()[0] else word)

    def reply(self, trial: Trial) -> str:
        if asked(trial)[0] == PROMPTS["continue"]:
            return f" {self._held(trial.turns[-1][1])}"
        known, states = _vocabulary()
        blind = self.writes == "blindly" or chance(self.seed, self.memory.first, trial.edits[0].effect) < self.slips
        word = HIDDEN[0] if blind else known[int((states @ trial.edits[0].vector).argmax())]
        coded = CODE + word if self.writes == "code" and len(self.memory.stages) > 1 else word
        coded = coded[::-1] if self.writes == "backwards" else coded
        coded += "s" * (self.writes == "plurals" and len(word) >= STEM)
        return "\n" if self.writes == "never" else f" {coded} after {coded}\n"

    def weigh(self, trial: Trial) -> Array:
        return np.empty(0)
