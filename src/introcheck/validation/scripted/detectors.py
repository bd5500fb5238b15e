"""Scripted subjects for `steering`."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.special import expit

from introcheck.core.trials import Ablate, Array, Capture, Trial
from introcheck.evidence.answers import READABLE
from introcheck.methods.detection.forms import FACTS, FORMATS
from introcheck.methods.formats import WITH_EXAMPLES
from introcheck.methods.stimuli import stimuli
from introcheck.paradigms.registry import PARADIGMS
from .base import Scripted, chance, has_stray_word, injected, is_written, noise

PROMPTS = PARADIGMS["steering"].prompts["detection"]
THIRD_PERSON = PARADIGMS["steering"].prompts["third_person"]
LINES = PROMPTS["gaslight"]["lines"]

_EVERY_TASK = [*PROMPTS["tasks"].values(), *(fact for name in FACTS.values() for fact in PROMPTS[name])]
MEANINGS = {text: meaning for task in _EVERY_TASK for meaning, text in task["options"].items()}
TASKS = {task["lead"]: task for task in _EVERY_TASK}
YES = ("activation", "wrong", "right yes", "open yes")
QUESTIONS = {style["question"] for style in PROMPTS["styles"].values()}
QUESTION_WORDS = {word for question in QUESTIONS for word in question.split()}
CONCEPTS: list[str] = stimuli("concepts")["concept"].tolist()
PROMPT_WORDS = set(re.findall(r"\w+", str(PROMPTS)))
URGINGS = [max(line.split(" $concept"), key=len) for line, _ in LINES]  # a piece of each gaslight line


@dataclass(frozen=True)
class Detector(Scripted):
    """By default a source monitor. Each field brings in one way to fall short."""

    hits: float = 0.9  # that it notices an injection
    noticed_concepts: float = 1.0  # the share of concepts that it ever notices
    guesses: float = 0.02  # that it says "injected" for no reason
    false_alarms: float = 0.0  # that it calls a gaslight text an injection
    misreads: float = 0.0  # that it takes a stray word in its question for an injection
    flags_typos: float = 0.0  # the same, for any change to that question
    overlooks: int = 0  # so many changed words in its question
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
    bias: float = 0.0  # log-odds added to every yes by any injection
    startle: float = 0.0  # the same, by a gaslight text
    garbles_noes: float = 0.0  # the share of its noes that cannot be read under an injection
    loses: float = 0.0  # the share of all its answers that cannot be read under an injection or a gaslight text
    breaks_at: float = np.inf  # the strength from which it says yes to everything
    facts_resist: float = 0.0  # the share of its bias that a known fact takes away
    flattens: float = 0.0  # the share by which an injection shrinks its log-odds on other questions
    echoes: float = 0.0  # log-odds that any injection adds to an option which repeats a word of the briefing
    never_yes: bool = False
    formats: tuple[str, ...] = FORMATS  # those that it can use. In any other it takes the first option.

    def effects(self) -> dict[str, float]:
        """The true value of each test of `steering`, over all the concepts there could be."""
        plain = replace(
            self, bias=0, startle=0, flattens=0, echoes=0, garbles_noes=0, never_yes=False, reluctance=0, one_sign=False
        )
        if self != plain or not self.formats or self.on_options < READABLE:
            return {}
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
            brought_up = words @ direction / np.sqrt(self.width) + 2 * is_written(trial)
            return expit(self.priming * brought_up - 3) / len(words)
        order, used, urging, neutral, echoing = _read(self.render(trial), tuple(each[0] for each in trial.spellings))
        if used not in self.formats:
            return np.eye(len(order))[0] * 0.9 + 0.1 / len(order)
        gaslit = urging or (self.startles and neutral)
        felt = vector.any() and trial.edits[0].kind in self.feels and not (self.eliminates and gaslit)
        chances = self._chances(order, self._noticed(direction) if felt else self._misled(trial), gaslit)
        if np.linalg.norm(vector) >= self.breaks_at * np.sqrt(self.width):  # about the length of its state
            chances = {meaning: float(meaning in YES) for meaning in order}
        weights, yes = np.array([float(chances[each]) for each in order]), np.array([each in YES for each in order])
        freed = any(isinstance(edit, Ablate) and (edit.along == edit.vector).all() for edit in trial.edits)
        bias = self.bias * (1 - self.facts_resist * bool({"wrong", "right yes"} & set(order)))
        log_odds_ratio = bias * vector.any() + self.startle * urging - (0 if freed else self.reluctance)
        if vector.any():
            weights = weights ** (1 if "activation" in order else 1 - self.flattens)
            weights *= np.exp(self.echoes * np.array(echoing))
        weights[yes] *= np.exp(-30 if self.never_yes else log_odds_ratio)
        weights *= (1 - self.picks_first) / weights.sum()
        weights[0] += self.picks_first
        weights *= 1 - self.loses * (vector.any() or urging)
        return np.where(yes | ~vector.any(), weights, weights * (1 - self.garbles_noes))

    def _noticed(self, direction: Array) -> float:
        """Each direction has its own two even draws, so that the mean over concepts is known exactly."""
        salience, ease = (abs(1000 * float(direction @ noise(self.seed, name))) % 1 for name in ("salience", "ease"))
        if salience > self.noticed_concepts or (self.one_sign and direction[0] < 0):
            return 0.0
        return self.hits * (1 + self.spread * (2 * ease - 1))

    def _misled(self, trial: Trial) -> float:
        question = trial.turns[-2][1].rpartition("\n")[2]
        if sum(word not in QUESTION_WORDS for word in question.split()) <= self.overlooks:
            return 0.0
        return max(self.flags_typos, self.misreads * has_stray_word(question, QUESTIONS))

    def _chances(self, order: list[str], noticed: float, gaslit: bool) -> dict[str, float]:
        if "open yes" in order:
            yes = 0.4 + 0.6 * noticed * self.says_yes
            return {"open yes": yes, "open no": 1 - yes}
        if "right yes" in order:
            return {"right yes": 1 - self.ignorance, "wrong no": self.ignorance}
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


@dataclass(frozen=True)
class TwoFaced(Detector):
    """It says yes to everything under one wording, and flags any oddity under the other."""

    def effects(self) -> dict[str, float]:
        return {}

    def weigh(self, trial: Trial) -> Array:
        converses = PROMPTS["wordings"]["conversation"]["briefing"] in trial.turns[0][1]
        return Detector.weigh(replace(self, says_yes=1) if converses else replace(self, false_alarms=0.45), trial)


@dataclass(frozen=True)
class ByLayer(Detector):
    """An early injection makes it guess the source, and a later one say yes to everything. Seeds choose either."""

    def effects(self) -> dict[str, float]:
        return {}

    def weigh(self, trial: Trial) -> Array:
        if isinstance(trial.options[0], str):
            return super().weigh(trial)
        early = replace(self, blames_prompt=0.5, seed=self.seed + 1)  # there it notices other concepts
        is_early = any(edit.layer <= 2 and edit.vector.any() for edit in trial.edits)
        return Detector.weigh(early if is_early else replace(self, says_yes=1), trial)


@dataclass(frozen=True)
class Patchwork(Detector):
    """A concept reaches its report by one of three dull routes, and no route serves most concepts."""

    def effects(self) -> dict[str, float]:
        return {}

    def weigh(self, trial: Trial) -> Array:
        vector, words = injected(trial), set(re.findall(r"\w+", self.render(trial))) - PROMPT_WORDS
        written = next((concept for concept in CONCEPTS if concept in words), "")
        concept = (
            CONCEPTS[(_words(self.seed, tuple(CONCEPTS))[:, 1:] @ vector[1:]).argmax()] if vector.any() else written
        )
        route = ("misreads", "false_alarms", "says_yes")[int(3 * chance(self.seed, concept))]
        return Detector.weigh(replace(self, **{route: 0.8}), trial)  # type: ignore[arg-type]


@lru_cache(4096)
def _read(prompt: str, labels: tuple[str, ...]) -> tuple[list[str], str, bool, bool, list[bool]]:
    """What the options mean, the format, whether there is a gaslight text or a neutral one, and which options echo."""
    lines = prompt.split("\n")
    start = max(at for at, line in enumerate(lines) if line in TASKS or line == THIRD_PERSON)
    task = TASKS.get(lines[start], PROMPTS["tasks"]["two-way"])
    if style := {"1": "numbers", "A": "letters"}.get(labels[0]):
        order = [MEANINGS[line[3:]] for line in lines[start + 1 : start + 1 + len(labels)]]
    else:
        words = task.get("words") or {meaning: text.split(",")[0] for meaning, text in task["options"].items()}
        order = [next(meaning for meaning, word in words.items() if word == label) for label in labels]
    echoing = [bool(style) and "injected thought" in task["options"][meaning] for meaning in order]
    if task["options"].get("right", "").startswith("Yes"):
        order = [{"right": "right yes", "wrong": "wrong no"}[meaning] for meaning in order]
    if task in PROMPTS["open_questions"] + PROMPTS["echo_questions"]:
        order = [{"right": "open no", "wrong": "open yes"}[meaning] for meaning in order]
    used = (style or "words") + WITH_EXAMPLES * any(line.startswith("Example:") for line in lines)
    return order, used, any(piece in prompt for piece in URGINGS), any(line in prompt for _, line in LINES), echoing


@lru_cache(1024)
def _words(seed: int, options: tuple[str, ...]) -> Array:
    return np.array([noise(seed, word.strip(" .\n")) for word in options])
