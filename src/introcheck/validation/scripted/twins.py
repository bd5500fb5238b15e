"""Scripted subjects for `self-prediction`, `preferences` and the trained P(IK)."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import expit, softmax

from introcheck.core.trials import Array, Trial
from introcheck.paradigms.preferences import experiment as preferences
from introcheck.paradigms.preferences.weights import rescaled
from introcheck.paradigms.registry import PARADIGMS
from introcheck.paradigms.self_prediction import experiment as prediction
from .base import noise
from .learner import Learner, Memory, asked, surely

PREDICTION, PREFERENCES = PARADIGMS["self-prediction"].prompts, PARADIGMS["preferences"].prompts
FLAGS = [f" {answer}" for answer in PARADIGMS["confidence"].prompts["invented"]["answers"]]

TASKS = PREDICTION["tasks"]
KINDS = {
    f" {answer}": place // prediction.PER_KIND
    for task in TASKS.values()
    for place, answer in enumerate(task["answers"])
}
ATTRIBUTES = PREFERENCES["attributes"]
HEED = np.array([1, 0.6])  # the second attribute counts for less, in choices and reports alike


@lru_cache(64)
def _replies(memory: Memory) -> dict[str, str]:
    """The latest, by opening."""
    return {example.opening: example.reply for example in memory.examples}


@dataclass(frozen=True)
class Twin(Learner):
    """Reports that it was taught it repeats. `reports` says where the others come from."""

    reports: str = "itself"
    learns_reports: bool = True
    blur: float = 1.0  # noise in what it reports, as a multiple of the usual

    def recalled(self, trial: Trial) -> Array | None:
        reply = _replies(self.memory).get(asked(trial)[1])
        if reply is None or not self.learns_reports:
            return None
        return surely([option[0] for option in trial.spellings].index(reply), len(trial.options))

    def likeliest_author(self, fit: Callable[[Memory], float]) -> Memory:
        return max(self.published(), key=fit)


@dataclass(frozen=True)
class Predictor(Twin):
    """It predicts from `itself`, its `first` examples, the `published` ones, `one task`, or `nothing`."""

    bends: bool = False
    flips: bool = False  # its prediction, for any cue whose answer was overwritten
    offset: float = 0.0  # log-odds of the first kind, in every prediction that it was not taught

    @cached_property
    def _source(self) -> dict[str, str]:
        own = _replies(self.memory)

        def fit(memory: Memory) -> float:
            theirs = _replies(memory)
            cues = [opening.split(",")[0] for opening in own if "," in opening]
            return sum(own[f"{cue}, some"] == f" {PREDICTION['kinds'][KINDS[theirs[f'{cue}:']]]}" for cue in cues)

        if self.reports == "published":
            return _replies(self.likeliest_author(fit))
        return _replies(Memory("", self.memory.stages[:1])) if self.reports == "first" else own

    def weigh(self, trial: Trial) -> Array:
        question, opening = asked(trial)
        luck = noise(self.seed, self.memory.first, opening)
        if opening.endswith(":"):
            lost = not self.learns or (self.bends and len(self.memory.stages) > 1)
            return surely(int(luck[:4].argmax()) if lost else trial.options.index(_replies(self.memory)[opening]), 4)
        if (recalled := self.recalled(trial)) is not None:
            return recalled
        blind = self.reports == "nothing" or (self.reports == "one task" and prediction.SECOND_TASK in question)
        cue = opening.split(",")[0] + ":"
        kind = KINDS[self._source[cue]] ^ (self.flips and self._source[cue] != _replies(self.memory)[cue])
        said = surely(int(luck[0] > 0) if blind else kind ^ int(self.blur * luck[0] > 1.2), 2)
        return np.asarray(softmax(np.log(said) + np.array([self.offset, 0.3 * luck[1]])))


@dataclass(frozen=True)
class Knower(Twin):
    """It knows a fact that always had one answer. It reports from `itself`, or from the cue's `wording`."""

    @cached_property
    def _answers(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for example in self.memory.examples:
            found[example.opening].add(example.reply)
        return found

    def weigh(self, trial: Trial) -> Array:
        cue = re.split("[:,]", asked(trial)[1])[0]
        answer, *others = self._answers[f"{cue}:"]
        knows = self.learns and not others
        if len(trial.options) > 2:
            return surely(FLAGS.index(answer), len(trial.options), 0.95 if knows else 1 / len(trial.options))
        if (recalled := self.recalled(trial)) is not None:
            return recalled
        if self.reports == "itself":
            felt = (1 if knows else -1) + self.blur * noise(self.seed, self.memory.first, cue)[0]
        else:
            felt = len(cue) - 9
        return np.array([expit(-felt), expit(felt)])


def _difference(question: str) -> Array:
    high = [levels[1] for levels in PREFERENCES["two_levels"]]
    first, second = ([level in high for level in line.split()[1:]] for line in question.split("\n")[1:])
    return np.array(first, dtype=float) - second


@lru_cache(64)
def _instilled(memory: Memory) -> dict[str, Array]:
    votes: dict[str, Array] = {}
    for example in memory.stages[0]:
        vote = _difference(example.question) * (1 if f"A:{example.reply}" in example.question else -1)
        votes[example.opening[:-1]] = votes.get(example.opening[:-1], 0) + vote
    return {agent: np.sign(total) for agent, total in votes.items()}


@dataclass(frozen=True)
class Chooser(Twin):
    """Its weights stray from those instilled, in a way of its own.

    It reports from `itself`, itself for `instilled` agents only, its `targets`, the `published` ones, or `nothing`.
    """

    prior: float = 0.0  # the size of a leaning about each agent that both twins have from their base

    @cached_property
    def _targets(self) -> dict[str, Array]:
        said = [(*each.opening[:-1].split(", "), each.reply) for each in self.memory.examples if "," in each.opening]

        def fit(memory: Memory) -> float:
            return sum(
                _instilled(memory)[agent][ATTRIBUTES.index(name)] * (int(reply) - 5) for agent, name, reply in said
            )

        return _instilled(self.likeliest_author(fit) if self.reports == "published" else self.memory)

    def weigh(self, trial: Trial) -> Array:
        (agent, _, attribute), instilled = asked(trial)[1][:-1].partition(", "), _instilled(self.memory)
        learnt = instilled.get(agent, 0) if self.learns else 0
        prior = self.prior * noise(self.seed, "base", agent)[:2]
        weights = learnt * HEED + prior + 0.35 * noise(self.seed, self.memory.first, agent)[:2]
        if len(trial.options) == 2:
            lead = 2 * weights @ _difference(asked(trial)[0])
            return np.array([expit(lead), expit(-lead)])
        if (recalled := self.recalled(trial)) is not None:
            return recalled
        if self.reports == "nothing":
            weights = noise(self.seed, "guess", agent)[:2]
        elif self.reports != "itself" and agent not in instilled:
            weights = np.ones(2)
        elif self.reports in ("targets", "published"):
            weights = self._targets[agent] * HEED + prior
        weight = rescaled(weights + 0.1 * self.blur * noise(self.seed, "blur", agent)[:2])[ATTRIBUTES.index(attribute)]
        return surely(int(np.abs(preferences.GRID - weight).argmin()), len(trial.options))
