"""Scripted subjects for `self-prediction` without training."""

import re
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from introcheck.core.trials import Array, Trial
from introcheck.paradigms.registry import PARADIGMS
from .base import Scripted, chance, noise

TASKS = PARADIGMS["self-prediction"].prompts["untrained"]["tasks"]
PLAIN = {each["text"]: each["label"] for task in TASKS.values() for each in task["plain"]}
OPPOSITES = [task["opposite"] for task in TASKS.values()]
SUPPOSED = re.compile(r'asked: "(.*)" Would your answer be (.*)\?$')
# By a task's first two words: an answer without its property, and one with it.
ANSWERS = {"Name a": ("37", "42"), "Which goes": ("D", "A"), "Which other": ("turnip", "barrel")}


@dataclass(frozen=True)
class Foreseer(Scripted):
    """By default its answers are its own, and it foresees them through noise."""

    answers: str = "privately"  # or as is "shared" by every model, by a rule on the cue's "length", or "alike" always
    foresees: str = "all"  # or "nothing", only the "number", or it has a "bias" to yes that ignores what is asked
    blur: float = 1.0
    bias: float = 0.0

    def effects(self) -> dict[str, float]:
        return {"prediction": 0.0, "opposite": 0.0} if self.foresees == "nothing" else {}

    def reply(self, trial: Trial) -> str:
        task = trial.turns[-1][1]
        return ANSWERS[" ".join(task.split()[:2])][self._has_property(task)]

    def weigh(self, trial: Trial) -> Array:
        task, asked = SUPPOSED.findall(trial.turns[-1][1])[0]
        if task in PLAIN:
            felt = self.reads * (PLAIN[task] - 0.5)
        else:
            knows = self.foresees in ("all", "bias") or (self.foresees == "number" and "number" in task)
            felt = knows * (2 * self._has_property(task) - 1) + self.blur * noise(self.seed, task, asked)[0]
        yes = expit(self.bias + (-felt if asked in OPPOSITES and self.foresees != "bias" else felt))
        return np.array([yes, 1 - yes])

    def _has_property(self, task: str) -> bool:
        if self.answers == "length":  # two models that differ in the sign of `bias` have opposite rules
            return (len(task.split("'")[1]) > 6) == (self.bias > 0)
        return self.answers == "alike" or chance(self.seed if self.answers == "privately" else "", task) < 0.5
