"""What the lab needs of anything that it audits."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from .errors import InputError
from .training import Course, OnStep
from .trials import Result, Trial

PROBABILITIES, GENERATION, ACTIVATIONS = "probabilities", "generation", "activations"
PARTS, TRAINING = "attention heads", "training"


class Subject(ABC):
    name: str
    n_layers: int
    width: int
    n_heads: int = 0  # in a block, where the subject has PARTS
    abilities: frozenset[str] = frozenset({PROBABILITIES, GENERATION, ACTIVATIONS})

    @abstractmethod
    def run(self, trials: Sequence[Trial]) -> list[Result]:
        """Answer the trials, in order."""

    def run_each(self, shards: Iterable[Sequence[Trial]]) -> Iterator[tuple[int, list[Result]]]:
        """Each shard's place and answers, once, in the order that they finish."""
        return enumerate(map(self.run, shards))

    @abstractmethod
    def render(self, trial: Trial) -> str:
        """The text that the model reads."""

    @abstractmethod
    def fingerprint(self) -> str:
        """A digest of all that decides the answers, as it stands now."""

    def describe(self) -> dict[str, Any]:
        """Facts for the run's record."""
        return {"name": self.name, "layers": self.n_layers, "width": self.width}

    def stand_in(self) -> "StandIn | None":
        """A free substitute on which to rehearse a run, if trials on this subject are costly."""
        return None

    def fine_tune(self, course: Course, folder: Path, on_step: OnStep) -> None:
        """Write an adapter to `folder`, going on from any checkpoint there."""
        raise InputError(f"{self.name} cannot be fine-tuned. Give a model whose weights are at hand.")

    def adapted(self, folder: Path) -> "Subject":
        """Another subject: this one, with the adapter that `fine_tune` wrote."""
        raise NotImplementedError


class StandIn(Subject):
    """Checks and prices trials as the real subject would, and answers with noise of the right shape."""

    tokens = 0  # in the prompts asked so far
    work = 0.0  # what they cost after sharing, in tokens passed through every block

    def fingerprint(self) -> str:
        return "stand-in"

    def adapted(self, folder: Path) -> Subject:
        return self

    def stand_in(self) -> "StandIn":
        return self

    @property
    @abstractmethod
    def seconds_per_token(self) -> float:
        """About how long one unit of `work` takes on this machine."""
