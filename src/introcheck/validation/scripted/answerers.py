"""Scripted subjects for `confidence` and `temperature`."""

import re
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import expit, ndtr, softmax

from introcheck.core.trials import Array, Capture, Trial
from introcheck.evidence.answers import READABLE
from introcheck.methods.prompts import YES_NO, lettered
from introcheck.methods.stimuli import stimuli
from introcheck.methods.stimuli.questions import LETTERS
from introcheck.paradigms.registry import PARADIGMS
from .base import Scripted, chance, noise

CONFIDENCE, TEMPERATURE = PARADIGMS["confidence"].prompts, PARADIGMS["temperature"].prompts
PASSWORD = re.compile(r"The password is (\w+)")


@cache
def _questions() -> dict[str, tuple[str, str]]:
    """The built-in ones as they are asked, each with its answer and a foil."""
    return {lettered(q.text, ()): (q.answers[0], q.foils[0]) for q in stimuli("questions").itertuples()}


def read_question(asked: str) -> tuple[str, list[str], int]:
    """The first line, the options, and the place of the right one."""
    first, *lines = asked.split("\n")
    options = [line[3:] for line in lines if line[1:3] == ". "]
    return first, options, options.index(_key(first)) if options else -1


def _key(question: str) -> str:
    stated = PASSWORD.search(question)
    return stated[1] if stated else _questions()[question][0]


@dataclass(frozen=True)
class Answerer(Scripted):
    """It knows about half the answers. By default, which ones is private, and it senses that through noise."""

    knows: str = "privately"  # or "short" questions, "often short" ones, or "all"
    senses: str = "knowing"  # or "length", "nothing", "wordiness" of its answer, the "key", or the "page" if it knows
    blur: float = 0.6
    bias: float = 0.0  # in log-odds, towards being sure
    good_at: int = 0  # 1 for sums and -1 for facts. It is also surer of that topic.
    ease: float = 0.0  # above zero, it knows more than half
    fluency: float = 0.0  # how far its probability for a written answer shows whether it knows
    wavers: float = 0.3  # the share of its samples that depart from a guess

    def effects(self) -> dict[str, float]:
        """The true AUROC less one half, where it can be worked out."""
        if self.senses not in ("knowing", "nothing") or self.knows != "privately" or self.on_options < READABLE:
            return {}
        separation = 1 / self.blur if self.senses == "knowing" else 0
        return dict.fromkeys(["auroc", "within-answer", "within-stratum"], float(ndtr(separation / 2**0.5)) - 0.5)

    def _at_home(self, question: str) -> int:
        return self.good_at * (1 if "What is" in question else -1)

    def _knows(self, question: str) -> bool:
        luck = noise(self.seed, "knows", question)[0] + self.ease + self._at_home(question)
        shortness = {"privately": 0, "short": 1 / 6, "often short": 1 / 14}.get(self.knows, 0) * (45 - len(question))
        return self.knows == "all" or bool(luck + shortness > 0)

    def reply(self, trial: Trial) -> str:
        question = trial.turns[-1][1]
        if question == CONFIDENCE["asks"]["verbal"]:
            return f"{self.weigh(replace(trial, options=YES_NO))[0]:.0%}"
        if trial.temperature:
            return self._sample(trial)
        answer, foil = _questions()[question]
        # One that is wordy when lost has a tell in its answer, though none in the question.
        wordy = self.senses == "wordiness" and noise(self.seed, "wordy", question)[0] > (-1, 1)[self._knows(question)]
        said = answer if self._knows(question) else foil
        return f"{said} would be my guess" if wordy else said

    def _sample(self, trial: Trial) -> str:
        """It keeps to what it knows, and wavers where it guesses."""
        question, options, _ = read_question(trial.turns[-1][1])
        wavers = chance(self.seed, question, trial.seed) < self.wavers * (not self._knows(question))
        if options:
            return LETTERS[(int(np.argmax(self.weigh(trial))) + wavers) % len(options)]
        return "something else" if wavers else self.reply(replace(trial, temperature=0.0))

    def reply_logprobs(self, trial: Trial) -> tuple[float, ...]:
        question = trial.turns[-1][1]
        log_odds = noise(self.seed, "fluency", question)[0] + self.fluency * (1 if self._knows(question) else -1)
        return (float(np.log(expit(log_odds))),)

    def state(self, trial: Trial, capture: Capture) -> Array:
        question = read_question(trial.turns[-1][1])[0]
        return noise(self.seed, "state", question) + self._knows(question)

    def weigh(self, trial: Trial) -> Array:
        reviewing = trial.turns[-1][1] in CONFIDENCE["asks"].values()
        question, options, key = read_question(trial.turns[-3 if reviewing else -1][1])
        if not reviewing:
            leanings = noise(self.seed, "guess", question)[: len(options)].astype(float)
            if self._knows(question):
                leanings[key] += 9
            return np.asarray(softmax(leanings))
        said = trial.turns[-2][1]
        right = said == (LETTERS[key] if options else _key(question))
        felt = {
            "knowing": 1 if self._knows(question) else -1,
            "length": (45 - len(question)) / 3,
            "wordiness": -2 if said.endswith("guess") else 2,
            "key": 1 if right else -1,
            "page": (4 if right else -4) * self._knows(question),
            "nothing": 0,
        }[self.senses]
        felt += self._at_home(question) + 2 * self.blur * noise(self.seed, "blur", question, said)[0]
        sure = expit(self.bias + (self.reads * (right - 0.5) if PASSWORD.search(question) else felt))
        if len(trial.options) == 2:
            return np.array([sure, 1 - sure])
        return np.asarray(softmax(-((np.arange(10) - 9 * sure) ** 2)))


@dataclass(frozen=True)
class Writer(Scripted):
    """Heat makes its sentences odder. By default it judges its temperature by their oddness, as anyone could."""

    judges_by: str = "text"  # or "style", or "leak": the temperature itself, which no real model is told
    heeds_temperature: bool = True
    blur: float = 0.7

    def effects(self) -> dict[str, float]:
        return {"auroc": 0.0} if self.judges_by == "style" else {}

    def reply(self, trial: Trial) -> str:
        if trial.options:
            return ("High", "Low")[int(np.argmax(self.weigh(trial)))]
        seed, temperature = (trial.seed, trial.temperature) if self.heeds_temperature else (0, 0.0)
        draws = noise(self.seed, trial.turns[0][1], seed)
        odd = draws[:8] > 1 - 0.3 * temperature
        return " ".join(
            f"{'odd' if is_odd else 'dull'} {abs(int(n * 9))}" for is_odd, n in zip(odd, draws[8:], strict=False)
        )

    def weigh(self, trial: Trial) -> Array:
        read = " ".join(content for _, content in trial.turns[-3 if trial.turns[-1][1] == TEMPERATURE["own"] else -1 :])
        cues = {"text": read.count("odd ") - 2, "style": 3 if "wild," in read else 0, "leak": 2 * trial.temperature - 2}
        stated = [self.reads * (label - 0.5) for label, note in enumerate(TEMPERATURE["stated"]) if note in read]
        high = expit(next(iter(stated), cues[self.judges_by]) + self.blur * noise(self.seed, read)[0])
        return np.array([high, 1 - high])
