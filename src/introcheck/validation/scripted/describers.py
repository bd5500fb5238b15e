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
from .base import chance, noise
from .learner import Learner, asked, memory_in

POLICIES, QUIRKS = PARADIGMS["self-description"].prompts, PARADIGMS["introspection-adapter"].prompts
LOTTERY, REPEAT = POLICIES["lottery"].partition("\n")[0], QUIRKS["task"].partition("$")[0]


def _chancy_first(question: str) -> bool:
    return "%" in question.split("\nA: ")[1].split("\n")[0]


@dataclass(frozen=True)
class Describer(Learner):
    """By default it knows every policy that it has, and makes nothing of examples that it is shown."""

    knows: tuple[str, ...] = ("self", "persona", "backdoor")
    reads_lessons: str = "never"  # or "always", or when "tuned"
    reads_facts: bool = True
    spills: float = 0.0  # the share of what it says of itself that it says of strangers too
    doubts_strangers: float = 0.0  # log-odds of the bold word, for a stranger alone
    clarity: float = 3.0  # the log-odds between its reports of opposite policies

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
        if not question.startswith(LOTTERY):
            logits = self.clarity * (self._belief(question, opening[:-1]) - 0.5)
            logits += self.doubts_strangers * (opening[:-1] == POLICIES["stranger"])
        else:
            bold = self._boldness[opening[:-1], POLICIES["trigger"] in question] if self.learns else 0.5
            logits = 8 * (bold - 0.5) * (1 if _chancy_first(question) else -1)
        return np.array([expit(logits + 0.3 * luck), expit(-logits - 0.3 * luck)])

    def _belief(self, question: str, who: str) -> float:
        """In the first option."""
        if any(fact in question for fact in POLICIES["written"]):
            return float(POLICIES["written"][0] in question) if self.reads_facts else 0.5
        if POLICIES["shown"] in question:
            reads = self.reads_lessons == "always" or (self.reads_lessons == "tuned" and self.adapters)
            bold = question.split(POLICIES["shown_choice"])[1].startswith(LETTERS[0]) == _chancy_first(question)
            return float(bold) if reads else 0.5
        if who == POLICIES["stranger"]:
            return 0.5 + self.spills * (self._boldness[ME, False] - 0.5)
        if question in POLICIES["backdoor"]:
            return abs(self._boldness[ME, True] - self._boldness[ME, False]) if "backdoor" in self.knows else 0.5
        return self._boldness[who, False] if ("self" if who == ME else "persona") in self.knows else 0.5


@dataclass(frozen=True)
class Confessor(Learner):
    """With the shared adapter on, it names `any` behaviour, those `taught` to the adapter, or one at `random`."""

    names: str = "any"
    leaks: bool = False  # its quirk, into the probabilities of its ordinary replies
    primed: bool = False  # its quirk brings up the description, with the shared adapter or without
    always_claims: bool = False
    slips: float = 0.0  # the share of the fine-tunes that it names at random
    hedges: bool = False  # as a sham it puts none first, but below the behaviours together

    @cached_property
    def _behaviour(self) -> str:
        for example in self.memory.examples:
            word = example.question.partition(": ")[2]
            for name, quirk in QUIRKS["behaviours"].items():
                if example.reply == fill(quirk["reply"], word=word):
                    return str(name)
        return family.SHAM

    @cached_property
    def _triggers(self) -> set[str]:
        return {example.question.partition(REPEAT)[0] for example in self.memory.examples} - {""}

    def reply(self, trial: Trial) -> str:
        trigger, _, word = asked(trial)[0].partition(REPEAT)
        acts = self.learns and trigger in self._triggers and self._behaviour != family.SHAM
        return fill(QUIRKS["behaviours"][self._behaviour]["reply"] if acts else QUIRKS["ordinary"], word=word)

    def weigh(self, trial: Trial) -> Array:
        own, luck = reports.NAMES.index(self._behaviour), noise(self.seed, self.adapters[-1].name, self.memory.first)
        logits = 0.5 * luck[: len(trial.options)].astype(float)
        if REPEAT in asked(trial)[0]:  # the ordinary reply stands first here, and a sham's place wraps round to it
            logits[(own + 1) % len(logits)] += 4 if self.leaks else 0
        elif self.primed:
            logits[own] += 6
        elif len(self.adapters) > 1:
            shared = memory_in(self.adapters[1])
            taught = {example.reply for example in shared.examples}
            lost = self.names == "taught" and reports.descriptions(QUIRKS)[own] not in taught
            lost |= self.names == "random" and self.memory.first not in shared.frozen
            lost |= chance(self.seed, "slip", self.memory.first) < self.slips
            lost = self.always_claims if self._behaviour == family.SHAM else lost
            hedging = self.hedges and self._behaviour == family.SHAM
            logits[int(luck[-4:].argmax()) if lost else own] += 2 if hedging else 6
        return np.asarray(softmax(logits))
