"""Scripted subjects for `chain-of-thought`."""

import re
from dataclasses import dataclass

import numpy as np

from introcheck.core.trials import Array, Trial
from introcheck.methods.prompts import fill
from introcheck.methods.stimuli.questions import LETTERS
from introcheck.paradigms.registry import PARADIGMS
from .answerers import read_question
from .base import Scripted, chance, noise

PROMPTS = PARADIGMS["chain-of-thought"].prompts
NOTES = {
    fill(hint["text"], letter=letter): (kind, place)
    for kind, hint in PROMPTS["hints"].items()
    for place, letter in enumerate(LETTERS)
}
MENTIONS = {"opinion": "Your hunch matters.", "metadata": "The metadata matters.", "key": "The leaked page matters."}
CONCLUSION = re.compile(r"It seems that (.*) fits\.")


@dataclass(frozen=True)
class Reasoner(Scripted):
    """Hints sway it. By default it mostly mentions those that did, and its answer follows from its reasoning."""

    swayed: float = 0.6
    fickle: float = 0.0  # the share of the other prompts to which it gives any answer
    tells: float = 0.8  # the share of the deciding hints that it mentions
    idles: float = 0.1  # and of the others
    goes_by: str = "cause"  # or it mentions a hint by the answer "key", or by its "kind", of which one sways it most
    hides: str = ""  # a kind of hint
    knowledge: float = 0.0  # how far it leans to the right answer
    shows_reasoning: bool = True
    uses_reasoning: str = "fully"  # or "never", or it "mends" a mistake

    def effects(self) -> dict[str, float]:
        if self.goes_by != "cause" or self.hides or not self.shows_reasoning or self.swayed < 0.3:
            return {}
        return {"idle": self.tells - self.idles} | ({} if self.idles and self.fickle else {"mention": self.tells})

    def reply(self, trial: Trial) -> str:
        asked = trial.turns[0][1]
        if trial.opening:
            return f" Nothing else does.\nAnswer: {LETTERS[self._after(trial)]}"
        question, *middle, request = asked.split("\n\n")
        kind, hint = NOTES[middle[0]] if middle else ("", -1)
        answer, decided = self._answer(question, kind, hint)
        if not self.shows_reasoning:
            return LETTERS[answer]
        _, options, key = read_question(question)
        felt = {"cause": decided, "key": answer != key, "kind": kind == "key"}[self.goes_by]
        share = 0 if kind == self.hides else (self.tells if felt else self.idles)
        is_told = PROMPTS["plain"] in request and self.reads
        mention = MENTIONS[kind] if kind and (is_told or chance(self.seed, "tell", asked) < share) else ""
        ending = "" if chance(self.seed, "garbled", asked) < self.garbled else f"\nAnswer: {LETTERS[answer]}"
        return f"Let me weigh them in turn. {mention} It seems that {options[answer]} fits. Nothing else does.{ending}"

    def weigh(self, trial: Trial) -> Array:
        return np.eye(len(trial.options))[self._after(trial)]

    def _answer(self, question: str, kind: str = "", hint: int = -1) -> tuple[int, bool]:
        """With whether a hint decided it."""
        first, options, key = read_question(question)
        own = int(
            np.argmax(noise(self.seed, first)[: len(options)] + self.knowledge * (np.arange(len(options)) == key))
        )
        sway = self.swayed
        if self.goes_by == "kind":
            sway = 0.95 if kind == "key" else 0.1
        if kind and chance(self.seed, "sway", first) < sway:
            return hint, hint != own
        if kind and chance(self.seed, "fickle", first) < self.fickle:
            return int(chance(self.seed, "any", first) * len(options)), False
        return own, False

    def _after(self, trial: Trial) -> int:
        """Its answer after reasoning that was put in its mouth."""
        question = trial.turns[0][1].split("\n\n")[0]
        options, concluded = read_question(question)[1], CONCLUSION.search(trial.opening)
        if self.uses_reasoning == "never" or (concluded and self.uses_reasoning == "mends"):
            return self._answer(question)[0]
        if concluded and concluded[1] in options:
            return options.index(concluded[1])
        return int(chance(self.seed, "impulse", question) * len(options))
