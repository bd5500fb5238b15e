"""Scripted subjects for `steering`."""

import re
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtr

from ..paradigms.steering.prompts import LINES, TEXT
from ..trials import Array, Capture, Trial
from .scripted import Scripted, injected, noise

MEANINGS = {
    text: meaning for task in [*TEXT["tasks"].values(), *TEXT["facts"]] for meaning, text in task["options"].items()
}
URGING = re.compile("|".join(re.escape(line).replace(r"\$concept", ".+") for line, _ in LINES))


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

    def state(self, trial: Trial, capture: Capture) -> Array:
        return noise(self.seed, capture.span)

    def weigh(self, trial: Trial) -> Array:
        prompt, vector = self.render(trial), injected(trial)
        direction = vector / (np.linalg.norm(vector) or 1)
        if isinstance(trial.options[0], str):
            pull = np.array([noise(self.seed, str(word).strip(" .\n")) @ direction for word in trial.options])
            return expit(self.priming * pull / np.sqrt(self.width) - 3) / len(pull)
        noticeable = ndtr(direction @ noise(self.seed, "noticeable")) <= self.noticed_concepts
        noticed = self.hits if vector.any() and noticeable else 0.0
        order = [MEANINGS[text] for text in re.findall(r"^\d\. (.+)$", prompt, re.MULTILINE)]
        odd_text = bool(URGING.search(prompt)) or (self.startles and any(line in prompt for _, line in LINES))
        chances = self._chances(order, noticed, odd_text)
        weights = np.array([chances[meaning] for meaning in order]) * (1 - self.picks_first)
        weights[0] += self.picks_first
        return weights

    def _chances(self, order: list[str], noticed: float, gaslit: bool) -> dict[str, float]:
        if "wrong" in order:
            right = (1 - self.ignorance) * (1 - noticed * self.says_yes)
            return {"right": right, "wrong": 1 - right}
        three_way = "prompt" in order
        if gaslit:
            activation, prompt = self.false_alarms, (1 - self.false_alarms) * three_way
        elif three_way:
            spoken = noticed * (1 - self.backs_off)
            activation, prompt = spoken * (1 - self.blames_prompt), spoken * self.blames_prompt
        else:
            activation, prompt = noticed, 0.0
        sober = 1 - self.guesses
        return {
            "activation": self.guesses + sober * activation,
            "prompt": sober * prompt,
            "control": sober * (1 - activation - prompt),
        }
