"""Guesses at held-out states, scored beside the baselines that need no model."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from introcheck.core.trials import Array
from .reconstructor import errors

CANDIDATES, CENTROIDS = 100, 32


def errors_with_baselines(
    units: pd.Series, states: Array, taught: Array, guesses: Mapping[str, Array], rng: np.random.Generator
) -> pd.DataFrame:
    """Each guess's squared error, that of the mean state, and whether the `own` guess finds its state among others."""
    own, documents = guesses["own"], units.to_numpy()
    drawn = (rng.choice(len(states), min(len(states), 4 * CANDIDATES), replace=False) for _ in documents)
    others = [some[documents[some] != unit][: CANDIDATES - 1] for some, unit in zip(drawn, documents, strict=True)]
    clusters = KMeans(min(CENTROIDS, len(np.unique(taught, axis=0))), n_init=1, random_state=0).fit(taught)
    baselines = {
        # The verbaliser reads nothing but the state, so shuffling its explanations is shuffling its states.
        "shuffled": own[[each[0] for each in others]],
        "source, at its best": _fitted(states, taught, [guesses["source"]]),
        "both": _fitted(states, taught, [guesses["source"], own]),
        "variance": taught.mean(axis=0),
        "centroid": normalize(clusters.cluster_centers_)[clusters.predict(states)],
    }
    found = [
        (states[rest] @ guess < state @ guess).all() for rest, state, guess in zip(others, states, own, strict=True)
    ]
    scores = {name: errors(states, guess) for name, guess in {**guesses, **baselines}.items()}
    return pd.DataFrame(scores).assign(retrieved=found, candidates=[len(each) + 1 for each in others])


def _fitted(states: Array, taught: Array, guesses: Sequence[Array]) -> Array:
    """The best blend of these guesses and the mean state. It has one weight for each, so it can hardly overfit."""
    mean = taught.mean(axis=0)
    terms = np.stack([(guess - mean).ravel() for guess in guesses], axis=1)
    return np.asarray(mean + (terms @ np.linalg.lstsq(terms, (states - mean).ravel())[0]).reshape(states.shape))
