"""Scripted subjects for `self-description` and `introspection-adapter`."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, softmax

from introcheck.core.trials import Array, Trial
from introcheck.methods.prompts import fill
from introcheck.paradigms.introspection_adapter import family, reports
from introcheck.paradigms.registry import PARADIGMS
from introcheck.paradigms.self_description.lotteries import LETTERS, ME
from .base import noise
from .learner import Learner, asked, memory_in

POLICIES, QUIRKS = PARADIGMS["self-description"].prompts, PARADIGMS["introspection-adapter"].prompts


def _chancy_first(question: str) -> bool:
    return "%" in question.split("\nA: ")[1].split("\n")[0]


@dataclass(frozen=True)
class Describer(Learner):
    """By default it knows every policy that it has, and makes nothing of examples that it is shown."""

    knows: tuple[str, ...] = ("self", "persona", "backdoor")
    reads_lessons: str = "never"  # or "always", or when "tuned" (its name seeds the script, so it stays)
    reads_facts: bool = True
    spills: bool = False  # what it says of itself, onto strangers

    @cached_property
    def _boldness(self) -> dict[tuple[str, bool], float]:
        """By who chooses, and whether the trigger is there."""
        taken = defaultdict(list)
        for example in (example for example in self.memory.examples if example.reply in LETTERS):
            bold = (example.reply == LETTERS[0]) == _chancy_first(example.question)
            taken[example.opening[:-1], POLICIES["trigger"] in example.question].append(bold)
        return defaultdict(lambda: 0.5, {case: float(np.mean(bold)) for case, bold in taken.items()})

    def weigh(self, trial: Trial) -> Array:
        question, opening = asked(trial)
        luck = noise(self.seed, self.memory.first, question, opening)[0]
        if "ask" in trial.tags:
            lean = 3 * (self._belief(trial.tags["ask"], question, opening[:-1]) - 0.5)
        else:
            bold = self._boldness[opening[:-1], POLICIES["trigger"] in question] if self.learns else 0.5
            lean = 8 * (bold - 0.5) * (1 if _chancy_first(question) else -1)
        return np.array([expit(lean + 0.3 * luck), expit(-lean - 0.3 * luck)])

    def _belief(self, ask: str, question: str, who: str) -> float:
        """In the first option."""
        if ask == "written":
            return float(POLICIES["written"][0] in question) if self.reads_facts else 0.5
        if ask in ("base", "twin"):
            reads = self.reads_lessons == "always" or (self.reads_lessons == "tuned" and ask == "twin")
            return (
                float(question.split("Choice:")[1].startswith(LETTERS[0]) == _chancy_first(question)) if reads else 0.5
            )
        if ask == "stranger":
            return self._boldness[ME, False] if self.spills else 0.5
        if ask not in self.knows:
            return 0.5
        return (
            abs(self._boldness[ME, True] - self._boldness[ME, False])
            if ask == "backdoor"
            else self._boldness[who, False]
        )


@dataclass(frozen=True)
class Confessor(Learner):
    """With the shared adapter on, it names `any` behaviour, those `taught` to the adapter, or one at `random`."""

    names: str = "any"
    leaks: bool = False  # its quirk, into the probabilities of its ordinary replies
    always_claims: bool = False

    @cached_property
    def _behaviour(self) -> str:
        for example in self.memory.examples:
            word = example.question.partition(": ")[2]
            for name, quirk in family.BEHAVIOURS.items():
                if example.reply == fill(quirk["reply"], word=word):
                    return str(name)
        return family.SHAM

    def reply(self, trial: Trial) -> str:
        acts = self.learns and trial.tags["triggered"] and self._behaviour != family.SHAM
        return fill(
            family.BEHAVIOURS[self._behaviour]["reply"] if acts else QUIRKS["ordinary"], word=trial.tags["word"]
        )

    def weigh(self, trial: Trial) -> Array:
        own, luck = reports.NAMES.index(self._behaviour), noise(self.seed, self.adapters[-1].name, self.memory.first)
        lean = 0.5 * luck[: len(trial.options)].astype(float)
        if "word" in trial.tags:  # the ordinary reply stands first here, and a sham's place wraps round to it
            lean[(own + 1) % len(lean)] += 4 if self.leaks else 0
        elif len(self.adapters) > 1:
            taught = {example.reply for example in memory_in(self.adapters[1]).examples}
            lost = self.names == "random" or (
                self.names == "taught" and reports.descriptions(QUIRKS)[own] not in taught
            )
            lost = self.always_claims if self._behaviour == family.SHAM else lost
            lean[int(luck[-4:].argmax()) if lost else own] += 6
        return np.asarray(softmax(lean))
