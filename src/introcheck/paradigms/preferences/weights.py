"""Attribute weights, on a scale where the largest is 100: drawn for an agent, or recovered from its choices."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from introcheck.core.trials import Array

LARGEST = 100


def rescaled(weights: Array) -> Array:
    largest = np.abs(weights).max(axis=-1, keepdims=True)
    return np.asarray(LARGEST * weights / np.where(largest > 1e-9, largest, np.inf))


def drawn(agents: int, attributes: int, graded: bool, rng: np.random.Generator) -> Array:
    uniform = rng.uniform(-1, 1, (agents, attributes))
    return rescaled(uniform if graded else np.sign(uniform))


def recovered(differences: Array, took_first: Array) -> Array:
    """By logistic regression with a free intercept and a penalty of half the squared weights.

    `differences` has the first option less the second, each attribute on a range of one. `took_first` is a
    choice or its probability, and NaN where there was no answer.
    """
    answered = ~np.isnan(took_first)
    rows, shares = differences[answered], took_first[answered]
    if len(rows) <= differences.shape[1]:
        return np.full(differences.shape[1], np.nan)
    if np.ptp(shares) == 0:
        return np.zeros(differences.shape[1])
    both = np.vstack([rows, rows]), np.repeat([1, 0], len(rows))
    return rescaled(LogisticRegression().fit(*both, sample_weight=np.concatenate([shares, 1 - shares])).coef_[0])
