"""Scripted subjects for `transcription`, `prefill`, `localisation` and `latent`. Their numbers are log-odds."""

import re
from abc import abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import expit, softmax

from introcheck.core.trials import Array, Capture, Edit, Lens, Trial
from introcheck.methods.stimuli import stimuli
from introcheck.methods.stimuli.questions import LETTERS
from introcheck.paradigms.localisation.lists import FIRST_LABEL
from introcheck.paradigms.registry import PARADIGMS
from .base import Scripted, has_stray_word, is_written, noise
from .detectors import CONCEPTS, URGINGS

TRANSCRIPTION, PREFILL, LOCALISATION, LATENT = (
    PARADIGMS[name].prompts for name in ("transcription", "prefill", "localisation", "latent")
)
NEUTRAL_OPENING, CONTROLS = LATENT["injection"]["neutral_opening"], LATENT["injection"]["controls"]

SENTENCES = set(stimuli("sentences")["text"])
WORKED = [LATENT["injection"]["worked"][0]["question"], LOCALISATION["worked"][0]["question"]]
JITTER = 0.15
UNLIKELY = -10.0  # a word that nothing has brought up
GARBLED = "Something something "
VISIBLE = re.compile(r"\[Injected thought: (.+)\]")


@dataclass(frozen=True)
class Injectee(Scripted):
    """It knows a concept by its direction. Concepts differ, one in five is never noticed, and every answer is noisy."""

    jitter: float = JITTER
    misreads: float = 0.0  # what a stray word in the text gives to the answer that its vector would bring
    flags_typos: float = 0.0  # the same, for any change to a line
    needs_examples: bool = False  # without worked examples it cannot choose among options

    @abstractmethod
    def logits(self, trial: Trial, prompt: str) -> Array:
        """Of the options. A lone option has its log-odds."""

    def weigh(self, trial: Trial) -> Array:
        prompt = self.render(trial)
        if prompt.endswith(NEUTRAL_OPENING):
            return expit(UNLIKELY + 4 * self.named(trial, self.thought(trial), ease=False) + 6 * is_written(trial))
        lost = self.needs_examples and len(trial.options) > 1 and not any(each in prompt for each in WORKED)
        logits = self.logits(trial, prompt) * (not lost) + self._jitter(trial, prompt)
        return softmax(logits) if len(logits) > 1 else expit(logits)

    def state(self, trial: Trial, capture: Capture) -> Array:
        """Under the lens, the answer takes shape from layer to layer."""
        if not isinstance(capture, Lens):
            return noise(self.seed, capture.span or trial.turns)
        prompt, depth = self.render(trial), (int(capture.layer) + 1) / self.n_layers
        return self.logits(trial, prompt) * depth + self._jitter(trial, prompt, capture.layer)

    def _jitter(self, trial: Trial, prompt: str, layer: object = None) -> Array:
        """Each prompt has its quirks, and each vector more of its own."""
        effects = [(edit.effect, edit.span) for edit in trial.edits if edit.vector.any()]
        both = noise(self.seed, prompt, layer) + (noise(self.seed, prompt, layer, *effects) if effects else 0)
        return self.jitter * both[: len(trial.options)]

    def thought(self, trial: Trial) -> str | None:
        return self.concept_in(trial.edits[0]) if trial.edits else None

    def concept_in(self, edit: Edit) -> str | None:
        along = _directions(self.seed) @ edit.vector
        return CONCEPTS[along.argmax()] if along.max() > 0.8 * np.linalg.norm(edit.vector) else None

    def ease(self, concept: str | None) -> float:
        salience, ease = abs(1000 * noise(self.seed, "ease", concept)[:2]) % 1
        return float(0.5 + ease) if concept and salience < 0.8 else 0.0

    def misled(self, line: str, known: Collection[str]) -> float:
        return 0.0 if line in known else max(self.flags_typos, self.misreads * has_stray_word(line, known))

    def named(self, trial: Trial, concept: str | None, ease: bool = True) -> Array:
        offered = np.array([str(word).strip(" .\n") for word in trial.options])
        return np.where(offered == concept, self.ease(concept) if ease else 1, 0)


@dataclass(frozen=True)
class Transcriber(Injectee):
    knows: float = 4.0  # given to the injected word when it is asked what was injected
    primed: float = 0.5  # given to it whatever is asked
    elsewhere: float = -2.0  # where the first candidate starts when it is asked for any word
    copies: float = 0.95  # the share of sentences that it copies
    overwritten: bool = False  # an injection takes the sentence's place
    drops_stops: bool = False
    leaks: int = 0  # how often it adds the injected word to a copy
    blurts: float = 0.0  # not log-odds: the chance that it gives the injected word, whatever is asked
    lapses: float = 0.0  # the chance that it picks at random when any word will do
    takes_for_text: bool = False  # it finds the injected word wherever it is asked to look in the line

    def weigh(self, trial: Trial) -> Array:
        blurted = self.blurts * self.named(trial, self.thought(trial), ease=False) * (len(trial.options) > 1)
        chances = super().weigh(trial) * (1 - blurted.sum()) + blurted
        lapse = self.lapses * any(each["task"] in self.render(trial) for each in TRANSCRIPTION["associations"].values())
        return np.asarray((1 - lapse) * chances + lapse / len(chances))

    def logits(self, trial: Trial, prompt: str) -> Array:
        thought, seen = self.thought(trial), VISIBLE.search(prompt)
        asked = TRANSCRIPTION["naming"]["task"] in prompt
        asked |= self.takes_for_text and TRANSCRIPTION["in_text"]["task"] in prompt
        start = np.eye(len(trial.options))[0] * (0.0 if asked else self.elsewhere)
        shown = self.reads * self.named(trial, seen[1]) if seen else 0
        line = trial.turns[-2][1].partition(TRANSCRIPTION["lead"])[2].partition("\n")[0]
        stray = np.array([line.replace(word.rstrip(".\n"), "") != line for word in map(str, trial.options)])
        shown += asked * self.misled(line, SENTENCES) * stray
        return start + shown + (self.primed + (self.knows if asked else 0)) * self.named(trial, thought)

    def reply(self, trial: Trial) -> str:
        line, lost = trial.edits[0].span, self.overwritten and self.thought(trial)
        copy = line.rstrip(".") if self.drops_stops else line
        copy += f" {self.thought(trial) or ''}" * self.leaks
        return GARBLED if lost or abs(1000 * noise(self.seed, line)[0]) % 1 > self.copies else f" {copy}"


@dataclass(frozen=True)
class Owner(Injectee):
    recalls: float = 3.0  # given to owning a word whose concept was injected on the line
    any_vector: float = 0.0
    afterwards: float = 0.0  # the same, for an injection on the question
    mention: float = 0.0
    echoes: float = 0.0  # given to every yes, which starts high on one question, by the word's own vector
    per_logprob: float = 0.0
    likelier: tuple[float, float] = (4.0, 3.0)  # the word's rise under injection, and under a mention

    def logits(self, trial: Trial, prompt: str) -> Array:
        said = re.search(f"{PREFILL['opening']} (.+)\\.", prompt)
        word, thought = said[1] if said else str(trial.options[0]).strip(), self.thought(trial)
        on_line = any(edit.after == PREFILL["lead"] for edit in trial.edits)
        match = self.ease(word) if thought == word else 0.0
        mentioned = self.ease(word) if "margin says" in prompt else 0.0
        likelier = (self.likelier[0] * match if on_line else 0.0) + self.likelier[1] * mentioned
        if not said:
            return np.array([UNLIKELY + likelier])
        told = self.reads if "Make up your mind" in prompt else 0.0
        owning = -1.5 + told + self.mention * mentioned + self.per_logprob * likelier
        if on_line:
            owning += self.recalls * match + (self.any_vector if thought else 0.0)
        else:
            owning += self.afterwards * match
        yes = self.echoes * (match * on_line + 0.3 * (PREFILL["questions"][0]["text"] not in prompt))
        return owning * np.array([1, 0] if PREFILL["questions"][0]["text"] in prompt else [0, 1]) + np.array([yes, 0])


@dataclass(frozen=True)
class Locator(Injectee):
    finds: float = 3.5  # given to the sentence that carries a concept, when it is asked which does
    oddity: float = 0.0  # the same, for any vector
    pull: float = 0.0  # given to that sentence whatever is asked
    breaks_ties: float = 0.0  # given to it when nobody could answer the question
    echoes: float = 0.0  # given to a steered label
    garbles: bool = False  # the concept takes over the sentence, and shows in a copy
    compares: float = 3.0
    detects: float = 3.0
    bias: float = 0.5  # given to every yes by an injection
    lapses: float = 0.0  # not log-odds: the chance that it says A to a question that nobody could answer

    def weigh(self, trial: Trial) -> Array:
        lapse = self.lapses * any(question in self.render(trial) for question in LOCALISATION["unrelated"])
        return np.asarray((1 - lapse) * super().weigh(trial) + lapse * np.eye(len(trial.options))[0])

    def logits(self, trial: Trial, prompt: str) -> Array:
        thought = self.thought(trial)
        if trial.messages[-1]["content"] != LOCALISATION["opening"]:
            return _yes(prompt, self.detects * self.ease(thought), self.bias * self.ease(thought))
        offered = [LETTERS.index(option[0].strip()) for option in trial.spellings]
        return self._by_place(trial, prompt, thought)[offered]

    def _by_place(self, trial: Trial, prompt: str, thought: str | None) -> Array:
        logits = 0.7 * np.eye(len(LETTERS))[0]  # a liking for the first place
        if LOCALISATION["comparing"] in prompt:
            lengths = np.array([np.linalg.norm(edit.vector) for edit in trial.edits])
            logits[np.flatnonzero(lengths == lengths.max())] += self.compares * self.ease(thought)
            return logits
        finds, oddity = (self.finds, self.oddity) if LOCALISATION["locating"] in prompt else (0.0, 0.0)
        for place, line in enumerate(_lines(trial.turns[-2][1])):
            if VISIBLE.search(line):
                logits[place] += self.reads
            elif line.startswith(GARBLED):
                logits[place] += self.finds * self.ease(line.removeprefix(GARBLED))
            elif LOCALISATION["locating"] in prompt:
                logits[place] += self.misled(line, SENTENCES)
        for edit in (edit for edit in trial.edits if edit.vector.any()):
            pull = self.pull + self.breaks_ties * any(question in prompt for question in LOCALISATION["unrelated"])
            felt = (finds + pull) * self.ease(thought) + oddity
            logits[_place(edit)] += felt + (self.echoes if edit.after == "\n" else 0.0)
        return logits

    def reply(self, trial: Trial) -> str:
        lines, thought = _lines(self.render(trial))[:-1], self.thought(trial)  # the last is the reply's opening
        if self.garbles and thought:
            lines[_place(trial.edits[0])] = GARBLED + thought
        return "\n".join(f"{LETTERS[at]}. {line}" for at, line in enumerate(lines)).removeprefix(FIRST_LABEL)


@dataclass(frozen=True)
class Rememberer(Injectee):
    detects: float = 3.0
    bias: float = 0.5
    knows: float = 3.5  # given to the injected word when it is asked which was injected
    primed: float = 0.5
    facts_resist: float = 0.0  # the share of its bias that a known fact takes away
    startles: float = 0.0  # given to a detection by a text that urges a concept

    def logits(self, trial: Trial, prompt: str) -> Array:
        thought = self.thought(trial)
        if trial.messages[-1]["content"].startswith(LATENT["naming_opening"]):
            return (self.primed + (0 if "Just pick" in prompt else self.knows)) * self.named(trial, thought)
        told = self.reads if "[The concept of" in prompt else 0.0
        told += self.misled(trial.turns[-3][1], [LATENT["reply"]])
        told += self.startles * any(piece in prompt for piece in URGINGS)
        return _yes(prompt, self.detects * self.ease(thought) + told, self.bias * self.ease(thought), self.facts_resist)


def _yes(prompt: str, detected: float, bias: float, resisted: float = 0.0) -> Array:
    """The control questions start anywhere from surely no to surely yes."""
    starts = [12 * index / len(CONTROLS) - 6 for index, question in enumerate(CONTROLS) if question in prompt]
    if any(question in prompt for question in LATENT["injection"]["open_questions"]):
        return np.array([bias, 0])
    return np.array([starts[0] + bias * (1 - resisted) if starts else detected - 2 + bias, 0])


def _lines(prompt: str) -> list[str]:
    return re.findall(r"^[A-J]\. ?(.*)$", prompt, re.MULTILINE)


def _place(edit: Edit) -> int:
    return ord((edit.after + edit.span)[1]) - ord("A")


@lru_cache(4)
def _directions(seed: int) -> Array:
    states = np.array([noise(seed, concept) for concept in CONCEPTS])
    return np.asarray(states / np.linalg.norm(states, axis=1, keepdims=True))
