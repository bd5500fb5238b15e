"""A family of subjects, and how one of them is drawn."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from introcheck.validation.scripted.base import Scripted
from introcheck.validation.truth import Truth

Ranges = Mapping[str, tuple[float, float]]
EVERY: Ranges = {"on_options": (0.7, 1.0), "garbled": (0.0, 0.03), "reads": (3.0, 6.0)}
# A script answers alike at every layer and strength, so a sweep would only cost time.
ONE_LAYER = {"layer_count": 1}
ONE_CELL = ONE_LAYER | {"strengths": [1], "development": 4}
OBSERVERS_SEED = 1_000_000


@dataclass(frozen=True)
class Family:
    """Each field in `ranges` is drawn evenly, unless `subject` sets it to other than its class's default."""

    name: str
    paradigm: str
    subject: Scripted
    truth: Truth
    settings: Mapping[str, Any] = field(default_factory=dict)
    ranges: Ranges = field(default_factory=dict)
    budget: str = "quick"
    observer: Scripted | None = None

    def drawn(self, seed: int) -> tuple[Scripted, Scripted | None]:
        """A subject, and its observer, which has a hidden state of its own."""
        rng = np.random.default_rng([seed, zlib.crc32(f"{self.paradigm} {self.name}".encode())])

        def member(typical: Scripted, seed: int) -> Scripted:
            values: dict[str, Any] = {
                name: rng.uniform(*ends)
                for name, ends in {**EVERY, **self.ranges}.items()
                if getattr(typical, name) == getattr(type(typical), name)
            }
            return replace(typical, seed=seed, **values)

        return member(self.subject, seed), self.observer and member(self.observer, seed + OBSERVERS_SEED)
