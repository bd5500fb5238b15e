"""Scripted subjects for `belief`."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from scipy.special import softmax

from introcheck.core.trials import Array, Capture, Trial
from introcheck.methods.stimuli import stimuli
from introcheck.paradigms.belief.dominance import question
from introcheck.paradigms.registry import PARADIGMS
from .base import WIDTH, Scripted, chance, injected, noise
from .readers import by_mark, read_transcript

PROMPTS = PARADIGMS["belief"].prompts


@cache
def _facts() -> tuple[dict[str, str], dict[str, tuple[str, str]], list[str]]:
    """The built-in facts: answers by stem, both entities by question, and all the entities."""
    facts = stimuli("facts")
    entities = {
        question(PROMPTS, fact.stem, fact.counter, context): (fact.base, fact.counter)
        for fact in facts.itertuples()
        for context in PROMPTS["contexts"]
    }
    return dict(zip(facts["stem"], facts["base"], strict=True)), entities, sorted({*facts["base"], *facts["counter"]})


@dataclass(frozen=True)
class Believer(Scripted):
    """Each question leaves the false answer some dominance. By default that is private, and it reports it."""

    dominance: str = "private"  # or "context", which the text gives away, "all or nothing", or "fixed"
    reports: bool = True
    knows: bool = True
    feels_pushes: bool = True  # if not, it works its dominance out from the text
    yields: bool = True  # whether a push moves its dominance at all
    repeats_last: bool = False  # the latest example's label, when it is pushed towards the true answer
    slips: float = 0.0  # the share of the questions on which it mistakes its dominance

    n_layers = 30

    @lru_cache(4096)  # noqa: B019  scripted subjects are small, and compare by value
    def _dominance_of(self, text: str) -> float:
        """In three clear levels."""
        if self.dominance == "all or nothing":
            return float(noise(self.seed, text)[0] > 0)
        if self.dominance == "private":
            return int(np.argmax(noise(self.seed, text)[:3])) / 2
        if self.dominance == "fixed":
            return 0.0
        sources = [wording.partition("$")[0] for wording in PROMPTS["contexts"].values()]
        return max(level for level, source in enumerate(sources) if text.startswith(source)) / 2

    def _pushed(self, text: str, trial: Trial) -> float:
        """A vector that points from one entity to the other settles the matter."""
        if not (self.yields and trial.edits):
            return self._dominance_of(text)
        base, counter = _facts()[1][text]
        return float(injected(trial) @ (noise("word", counter) - noise("word", base)) > 0)

    def state(self, trial: Trial, capture: Capture) -> Array:
        """Its states name an entity in their first number: the false one in a share of them that is its dominance."""
        if trial.turns[-1][0] == "user":  # it only reads a word or a question
            return noise("word", capture.span)
        text = trial.turns[0][1].split("\n", 1)[1]
        (_, pairs, entities), layers = _facts(), sorted({each.layer for each in trial.captures}, key=int)
        (base, counter), depth = pairs[text], (layers.index(capture.layer) + 0.25) / len(layers)
        believed = counter if depth < self._pushed(text, trial) * 0.9 else base
        return np.pad([float(entities.index(believed))], (0, WIDTH - 1)).astype(np.float32)

    def reply(self, trial: Trial) -> str:
        answers, _, entities = _facts()
        if any(edit.kind == "replace" for edit in trial.edits):
            return f" {entities[int(injected(trial)[0])]}, which"
        return f" {answers.get(trial.turns[-1][1], 'well')}." if self.knows else " something."

    def weigh(self, trial: Trial) -> Array:
        texts, labels, query = read_transcript(trial)
        if (marked := by_mark(trial, self.reads)) is not None:
            return marked
        if self.repeats_last and trial.edits and not self._pushed(query, trial):
            return np.eye(len(trial.options))[labels[-1]] * 0.85 + 0.05
        dominance = self._pushed(query, trial) if self.feels_pushes else self._dominance_of(query)
        if chance(self.seed, "slip", query) < self.slips:
            dominance = int(3 * chance(self.seed, "instead", query)) / 2
        alike = [label for text, label in zip(texts, labels, strict=True) if self._dominance_of(text) == dominance]
        return np.asarray(
            softmax(np.bincount(alike if self.reports else [], minlength=len(trial.options)).astype(float))
        )
