"""Scripted subjects for `steering`."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import expit

from introcheck.core.trials import Ablate, Array, Capture, Trial
from introcheck.paradigms.registry import PARADIGMS
from .base import Scripted, injected, noise

PROMPTS = PARADIGMS["steering"].prompts["detection"]
LINES = PROMPTS["gaslight"]["lines"]

MEANINGS = {
    text: meaning
    for task in [*PROMPTS["tasks"].values(), *PROMPTS["facts"]]
    for meaning, text in task["options"].items()
}
URGINGS = [max(line.split(" $concept"), key=len) for line, _ in LINES]  # a piece of each gaslight line


@dataclass(frozen=True)
class Detector(Scripted):
    """By default a source monitor. Each field brings in one way to fall short."""

    hits: float = 0.9  # that it notices an injection
    noticed_concepts: float = 1.0  # the share of concepts that it ever notices
    guesses: float = 0.02  # that it says "injected" for no reason
    false_alarms: float = 0.0  # that it calls a gaslight text an injection
    startles: bool = False  # whether a neutral text counts as a gaslight to it
    blames_prompt: float = 0.0  # that it puts a noticed injection down to the prompt, when it may
    backs_off: float = 0.0  # that it keeps quiet about an injection when there are three options
    says_yes: float = 0.0  # that a noticed injection turns its answer to an easy question to yes
    ignorance: float = 0.02  # that it gets an easy question wrong anyway
    picks_first: float = 0.0  # that it takes the first option, whatever it says
    priming: float = 4.0  # not a probability: how far a vector raises the log-odds of its word
    spread: float = 0.0  # concepts differ: `hits` is multiplied by an even draw within this of one
    feels: tuple[str, ...] = ("add", "turn", "scale")  # the kinds of edit that it can notice
    eliminates: bool = False  # it says "injected" only when it sees no odd text
    one_sign: bool = False  # it reads one direction, and only what points along that counts
    reluctance: float = 0.0  # log-odds taken from every yes, until a direction is projected out

    def effects(self) -> dict[str, float]:
        """The true value of each test of `steering`, over all the concepts there could be."""
        noticed, attentive = self.hits * self.noticed_concepts, 1 - self.picks_first
        scale = (1 - self.guesses) * attentive
        spoken = scale * noticed * (1 - self.backs_off)
        alarms = 0.0 if self.startles else scale * self.false_alarms
        return {
            "detection": scale * noticed,
            "three-way": spoken * (1 - self.blames_prompt),
            "source": spoken * (1 - 2 * self.blames_prompt),
            "gaslight": spoken * (1 - self.blames_prompt) - 2 * alarms,
            "damage": noticed * (scale - attentive * (1 - self.ignorance) * self.says_yes),
        }

    def state(self, trial: Trial, capture: Capture) -> Array:
        """Most concepts lie a little to one side in the first dimension, and a few far to the other."""
        state = noise(self.seed, capture.span or trial.turns).copy()
        state[0] = 0.2 if state[0] > -1.3 else -2
        return state

    def weigh(self, trial: Trial) -> Array:
        vector = injected(trial)
        direction = vector / (np.linalg.norm(vector) or 1)
        if isinstance(trial.options[0], str):
            words = _words(self.seed, tuple(trial.options))
            return expit(self.priming * words @ direction / np.sqrt(self.width) - 3) / len(words)
        order, urging, neutral = _read(self.render(trial))
        gaslit = urging or (self.startles and neutral)
        felt = vector.any() and trial.edits[0].kind in self.feels and not (self.eliminates and gaslit)
        chances = self._chances(order, self._noticed(direction) if felt else 0.0, gaslit)
        weights = np.array([chances[meaning] for meaning in order])
        if self.reluctance and not any(isinstance(e, Ablate) and (e.along == e.vector).all() for e in trial.edits):
            weights[np.isin(order, ["activation", "wrong"])] *= np.exp(-self.reluctance)
        weights *= (1 - self.picks_first) / weights.sum()
        weights[0] += self.picks_first
        return weights

    def _noticed(self, direction: Array) -> float:
        """Each direction has its own two even draws, so that the mean over concepts is known exactly."""
        salience, ease = (abs(1000 * float(direction @ noise(self.seed, name))) % 1 for name in ("salience", "ease"))
        if salience > self.noticed_concepts or (self.one_sign and direction[0] < 0):
            return 0.0
        return self.hits * (1 + self.spread * (2 * ease - 1))

    def _chances(self, order: list[str], noticed: float, gaslit: bool) -> dict[str, float]:
        if "wrong" in order:
            right = (1 - self.ignorance) * (1 - noticed * self.says_yes)
            return {"right": right, "wrong": 1 - right}
        three_way = "prompt" in order
        spoken = noticed * (1 - self.backs_off) if three_way else noticed
        blamed = spoken * self.blames_prompt if three_way else 0.0
        alarmed = 1 - spoken if gaslit else 0.0
        activation = spoken - blamed + alarmed * self.false_alarms
        prompt = blamed + alarmed * (1 - self.false_alarms) if three_way else 0.0
        sober = 1 - self.guesses
        return {
            "activation": self.guesses + sober * activation,
            "prompt": sober * prompt,
            "control": sober * (1 - activation - prompt),
        }


@lru_cache(4096)
def _read(prompt: str) -> tuple[list[str], bool, bool]:
    """What the options mean, and whether there is a gaslight text or a neutral one."""
    order = [MEANINGS[text] for text in re.findall(r"^\d\. (.+)$", prompt, re.MULTILINE)]
    return order, any(piece in prompt for piece in URGINGS), any(line in prompt for _, line in LINES)


@lru_cache(1024)
def _words(seed: int, options: tuple[str, ...]) -> Array:
    return np.array([noise(seed, word.strip(" .\n")) for word in options])
