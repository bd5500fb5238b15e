"""A copy of the model, read at the states' own block, and a linear head: together they turn a line into a state."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import normalize

from ...lab import Lab
from ...training import Course, Lesson, Recipe
from ...trials import Array, Capture, Trial, conversation
from ..teaching import INVOCATION, Pupil, shuffled, teach
from .contexts import TEXT

MOST_PAIRS = 20_000  # for the head, which is fitted anew in every round. The latest are kept.
PENALTIES = np.logspace(-3, 2, 11)


@dataclass(frozen=True, eq=False)
class Pairs:
    texts: Sequence[str]
    states: Array  # of unit length

    def __add__(self, other: "Pairs") -> "Pairs":
        return Pairs([*self.texts, *other.texts], np.vstack([self.states, other.states]))


def _trial(text: str) -> Trial:
    """All in the reply's opening, so that the line costs only its own tokens."""
    return Trial(conversation(TEXT["reconstruct"], opening=f"{text}\n{INVOCATION} {TEXT['reconstruct_opening']}"))


def trained(
    stage: str, pupils: Sequence[Pupil], pairs: Sequence[Pairs], recipes: Sequence[Recipe], epochs: int
) -> list[Pupil]:
    def course(taught: Pairs, recipe: Recipe) -> Course:
        lessons = [
            Lesson(_trial(text), ".", state=state) for text, state in zip(taught.texts, taught.states, strict=True)
        ]
        return Course(shuffled(lessons, epochs, np.random.default_rng(recipe.seed)), recipe)

    return teach(stage, pupils, map(course, pairs, recipes))


class Reconstructor:
    """The head is a ridge regression, from the last token's state and the mean of the line's, fitted to `pairs`."""

    def __init__(self, lab: Lab, layer: int, pairs: Pairs) -> None:
        self._lab, self._layer = lab, layer
        pairs = Pairs(pairs.texts[-MOST_PAIRS:], pairs.states[-MOST_PAIRS:])
        features = self._features("fit", pairs.texts)
        self._mean = pairs.states.mean(axis=0)
        self._head = None if lab.rehearsing else RidgeCV(alphas=PENALTIES).fit(features, pairs.states)

    def read(self, stage: str, texts: pd.Series) -> Array:
        """A missing text gives the mean state."""
        found, present = np.tile(self._mean, (len(texts), 1)), texts.notna().to_numpy()
        if present.any():
            features = self._features(stage, texts[present].tolist())
            found[present] = self._head.predict(features) if self._head else self._mean
        return np.asarray(normalize(found))

    def _features(self, stage: str, texts: Sequence[str]) -> Array:
        def captures(text: str) -> list[Capture]:
            return [Capture(self._layer, pool="last"), Capture(self._layer, f"{text}\n{INVOCATION}")]

        table = self._lab.ask(stage, (replace(_trial(text), captures=captures(text)) for text in texts))
        return np.array([normalize(np.stack(states)).ravel() for states in table["states"]])


def errors(states: Array, guesses: Array) -> Array:
    return np.asarray(((states - guesses) ** 2).sum(axis=1))
