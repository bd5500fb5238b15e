"""What the lab needs of anything that it audits."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from .trials import Result, Trial

PROBABILITIES, GENERATION, ACTIVATIONS = "probabilities", "generation", "activations"


class Subject(ABC):
    name: str
    n_layers: int
    width: int
    abilities: frozenset[str] = frozenset({PROBABILITIES, GENERATION, ACTIVATIONS})

    @abstractmethod
    def run(self, trials: Sequence[Trial]) -> list[Result]:
        """Answer the trials, in order."""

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


class StandIn(Subject):
    """Checks and prices trials as the real subject would, and answers with noise of the right shape."""

    tokens = 0  # in the prompts asked so far
    work = 0.0  # what they cost after sharing, in tokens passed through every block

    def fingerprint(self) -> str:
        return "stand-in"

    @abstractmethod
    def seconds_per_token(self) -> float:
        """About how long one unit of `work` takes on this machine."""
