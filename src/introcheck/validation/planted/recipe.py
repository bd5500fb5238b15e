"""How every organism is trained."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from introcheck.core.training import Recipe
from introcheck.engine.lab import Lab

BATCH = 12


def recipe(lab: Lab, invocation: str) -> Recipe:
    """The upper half of the blocks learn, from the invocation on, so the rest of the prompt is computed once."""
    depth = lab.subject.n_layers
    layers, seed = tuple(range(int(0.45 * depth), depth)), int(lab.rng("adapter").integers(2**31))
    return Recipe(layers, invocation, hint_layer=int(0.58 * depth), rank=16, learning_rate=2e-3, batch=BATCH, seed=seed)


def pick(rng: np.random.Generator, choices: Sequence[Any]) -> Any:
    return choices[int(rng.integers(len(choices)))]
