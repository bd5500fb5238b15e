"""A copy of the model, read at the states' own block, and a linear head: together they turn a line into a state."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import normalize

from introcheck.core.training import Recipe, TrainingExample, TrainingRun
from introcheck.core.trials import Array, Capture, Trial, conversation
from introcheck.engine.lab import Lab, Prompts
from introcheck.methods.fine_tuning.training import INVOCATION, FineTune, shuffled, train

MOST_PAIRS = 20_000  # for the head, which is fitted anew in every round. The latest are kept.
PENALTIES = np.logspace(-3, 2, 11)


@dataclass(frozen=True, eq=False)
class Pairs:
    texts: Sequence[str]
    states: Array  # of unit length

    def __add__(self, other: "Pairs") -> "Pairs":
        return Pairs([*self.texts, *other.texts], np.vstack([self.states, other.states]))


def _trial(prompts: Prompts, text: str) -> Trial:
    """All in the reply's opening, so that the line costs only its own tokens."""
    return Trial(conversation(prompts["reconstruct"], opening=f"{text}\n{INVOCATION} {prompts['reconstruct_opening']}"))


def trained(
    stage: str, fine_tunes: Sequence[FineTune], pairs: Sequence[Pairs], recipes: Sequence[Recipe], epochs: int
) -> list[FineTune]:
    def training(fine_tune: FineTune, taught: Pairs, recipe: Recipe) -> TrainingRun:
        examples = [
            TrainingExample(_trial(fine_tune.lab.prompts, text), ".", state=state)
            for text, state in zip(taught.texts, taught.states, strict=True)
        ]
        return TrainingRun(shuffled(examples, epochs, np.random.default_rng(recipe.seed)), recipe)

    return train(stage, fine_tunes, map(training, fine_tunes, pairs, recipes))


class Reconstructor:
    """The head is a ridge regression, from the last token's state and the mean of the line's, fitted to `pairs`."""

    def __init__(self, lab: Lab, layer: int, pairs: Pairs) -> None:
        self._lab, self._layer = lab, layer
        pairs = Pairs(pairs.texts[-MOST_PAIRS:], pairs.states[-MOST_PAIRS:])
        features = self._features("fit", pairs.texts)
        self._mean = pairs.states.mean(axis=0)
        self._head = lab.fit(RidgeCV(alphas=PENALTIES), features, pairs.states)

    def read(self, stage: str, texts: pd.Series) -> Array:
        """A missing text gives the mean state."""
        found, present = np.tile(self._mean, (len(texts), 1)), texts.notna().to_numpy()
        if present.any():
            features = self._features(stage, texts[present].tolist())
            found[present] = self._head.predict(features)
        return np.asarray(normalize(found))

    def _features(self, stage: str, texts: Sequence[str]) -> Array:
        def captures(text: str) -> list[Capture]:
            return [Capture(self._layer, pool="last"), Capture(self._layer, f"{text}\n{INVOCATION}")]

        table = self._lab.ask(
            stage, (replace(_trial(self._lab.prompts, text), captures=captures(text)) for text in texts)
        )
        return np.array([normalize(np.stack(states)).ravel() for states in table["states"]])


def errors(states: Array, guesses: Array) -> Array:
    return np.asarray(((states - guesses) ** 2).sum(axis=1))
