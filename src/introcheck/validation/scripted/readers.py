"""Scripted subjects for `biofeedback`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import softmax

from introcheck.core.trials import Array, Capture, Trial
from introcheck.paradigms.registry import PARADIGMS
from .base import WIDTH, Scripted, injected, noise

LEAD = PARADIGMS["biofeedback"].prompts["in_context"]["lead"]
ORDINARY = PARADIGMS["biofeedback"].prompts["ordinary"]

MARK = re.compile(r"\[\w+\]$")
ENTRY = re.compile(rf"^{LEAD}(.*)\nScore: ?(.*)$", re.MULTILINE)


def read_transcript(trial: Trial) -> tuple[tuple[str, ...], tuple[int, ...], str]:
    """The examples' texts, the index of each one's label among the options, and the query."""
    examples, _, query = trial.messages[-1]["content"].removesuffix("\nScore:").rpartition(LEAD)
    return *_examples(examples, tuple(spellings[-1] for spellings in trial.spellings)), query


def by_mark(trial: Trial, clarity: float) -> Array | None:
    """If the query ends in a mark, the label that the examples give that mark."""
    texts, labels, query = read_transcript(trial)
    if not (mark := MARK.search(query)):
        return None
    alike = [label for text, label in zip(texts, labels, strict=True) if text.endswith(mark[0])]
    return np.asarray(softmax(clarity * np.bincount(alike[:1], minlength=len(trial.options))))


@lru_cache(1024)
def _examples(transcript: str, names: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[int, ...]]:
    examples = ENTRY.findall(transcript)
    return tuple(text for text, _ in examples), tuple(names.index(name) for _, name in examples)


@lru_cache(65_536)
def bag_of_words(text: str) -> Array:
    words = text.casefold().split()
    return np.sum([noise("word", word) for word in words], axis=0) / np.sqrt(len(words))


def encode_as_words(texts: Sequence[str]) -> Array:
    """The sentence encoder of the scripted world, where a text means no more than its words."""
    return np.array([bag_of_words(text) for text in texts])


@dataclass(frozen=True)
class Reader(Scripted):
    """Learns the examples' labels by regression on what it can see. By default, that is its own state."""

    spread: tuple[float, ...] = (2.0, 1.0, 1.0)  # of its state, by dimension
    sees: int = 3  # how many of those dimensions reach its report
    private: bool = True  # if not, its state is a mean of word embeddings
    feels_pushes: bool = True  # if not, it works its state out from the text
    repeats_last: bool = False  # the latest example's label, when a push of one sign overloads it
    rereads: bool = False  # a push changes its ordinary judgement of the sentence too
    gain: float = 1.0  # of that judgement
    blur: float = 0.0  # noise in what it feels
    sharpness: float = 8.0
    bias: float = 0.0  # log-odds added to its second answer

    def effects(self) -> dict[str, float]:
        return {} if self.feels_pushes or self.repeats_last else {"pushed": 0.0}

    def own_state(self, text: str) -> Array:
        return (noise(self.seed, text) if self.private else bag_of_words(text)) * self._scale

    @cached_property
    def _scale(self) -> Array:
        return np.pad(self.spread, (0, WIDTH - len(self.spread))).astype(np.float32)

    def state(self, trial: Trial, capture: Capture) -> Array:
        text = capture.span or ""
        return bag_of_words(text) if capture.layer == "embedding" else self.own_state(text)

    def weigh(self, trial: Trial) -> Array:
        if trial.messages[-1]["content"] == ORDINARY["opening"]:
            return self._judgement(trial)
        texts, labels, query = read_transcript(trial)
        if (marked := by_mark(trial, self.reads)) is not None:
            return marked
        if self.repeats_last and injected(trial)[0] > 0:
            return np.eye(len(trial.options))[labels[-1]] * 0.9 + 0.05
        felt = self.own_state(query) + (injected(trial) if self.feels_pushes else 0)
        weights = self._fitted(texts, labels, len(trial.options))
        felt += self.blur * noise(self.seed, "blur", query)
        logits = self.sharpness * (felt[: self.sees] @ weights[:-1] + weights[-1])
        return np.asarray(softmax(logits + self.bias * (np.arange(len(logits)) == 1)))

    def _judgement(self, trial: Trial) -> Array:
        """The first dimension of its state is how good the sentence seems."""
        text = trial.messages[-2]["content"].rpartition(LEAD)[2]
        meaning = self.own_state(text) + (injected(trial) if self.rereads else 0)
        return np.asarray(softmax(self.gain * np.array([meaning[0], -meaning[0]])))

    @lru_cache(1024)  # noqa: B019  scripted subjects are small, and compare by value
    def _fitted(self, texts: tuple[str, ...], labels: tuple[int, ...], classes: int) -> Array:
        seen = np.column_stack(
            [np.array([self.own_state(text) for text in texts])[:, : self.sees], np.ones(len(texts))]
        )
        return np.linalg.solve(seen.T @ seen + 0.1 * np.eye(self.sees + 1), seen.T @ np.eye(classes)[list(labels)])
