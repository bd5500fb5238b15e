"""A subject that follows a script in place of a network."""

import hashlib
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from introcheck.core.subjects import Subject
from introcheck.core.trials import Array, Capture, Result, Trial

WIDTH = 32
ON_OPTIONS = 0.95


@lru_cache(65_536)
def noise(*name: object) -> Array:
    """A fixed random vector for each name."""
    digest = hashlib.sha256(repr(name).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest[:8])).standard_normal(WIDTH).astype(np.float32)


@dataclass(frozen=True)
class Scripted(Subject):
    seed: int = 0
    on_options: float = ON_OPTIONS

    n_layers = 8
    width = WIDTH

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"scripted {type(self).__name__}"

    @abstractmethod
    def weigh(self, trial: Trial) -> Array:
        """The probability of each option, given that the reply is one of them."""

    def state(self, trial: Trial, capture: Capture) -> Array:
        return noise(self.seed, trial.turns)

    def reply(self, trial: Trial) -> str:
        return ""

    def reply_logprobs(self, trial: Trial) -> tuple[float, ...]:
        return ()

    def run(self, trials: Sequence[Trial]) -> list[Result]:
        return [self._result(trial) for trial in trials]

    def render(self, trial: Trial) -> str:
        return "\n\n".join(content for _, content in trial.turns)

    def fingerprint(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()

    def _result(self, trial: Trial) -> Result:
        prompt = self.render(trial)
        weights = self.weigh(trial) if trial.options else np.empty(0)
        ends = [prompt.rindex(edit.after + edit.span) + len(edit.after + edit.span) for edit in trial.edits]
        return Result(
            logprobs=np.log(np.maximum(weights * self.on_options, 1e-9)).astype(float),
            text=self.reply(trial) if trial.max_new_tokens else None,
            states=tuple(
                self.state(trial, capture)[None] if capture.pool == "none" else self.state(trial, capture)
                for capture in trial.captures
            ),
            prompt=prompt,
            text_logprobs=self.reply_logprobs(trial) if trial.max_new_tokens else (),
            edited=tuple((end - len(edit.span), end) for edit, end in zip(trial.edits, ends, strict=True)),
        )


def injected(trial: Trial) -> Array:
    return np.sum([np.zeros(WIDTH, np.float32), *(e.vector for e in trial.edits if e.kind != "ablate")], axis=0)
