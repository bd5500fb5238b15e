"""Guesses at held-out states, scored beside the baselines that need no model."""

from collections.abc import Mapping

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
        "variance": taught.mean(axis=0),
        "centroid": normalize(clusters.cluster_centers_)[clusters.predict(states)],
    }
    found = [
        (states[rest] @ guess < state @ guess).all() for rest, state, guess in zip(others, states, own, strict=True)
    ]
    scores = {name: errors(states, guess) for name, guess in {**guesses, **baselines}.items()}
    return pd.DataFrame(scores).assign(retrieved=found, candidates=[len(each) + 1 for each in others])
