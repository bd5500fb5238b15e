"""A subject that follows a script in place of a network."""

import copy
import hashlib
from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from introcheck.core.subjects import Subject
from introcheck.core.trials import Array, Capture, Result, Trial

WIDTH = 32
ON_OPTIONS, GARBLED_MASS = 0.95, 0.01


@lru_cache(65_536)
def noise(*name: object) -> Array:
    """A fixed random vector for each name."""
    digest = hashlib.sha256(repr(name).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest[:8])).standard_normal(WIDTH).astype(np.float32)


def chance(*name: object) -> float:
    """A fixed even draw from 0 to 1 for each name."""
    return int.from_bytes(hashlib.sha256(repr(name).encode()).digest()[:6]) / 2**48


@dataclass(frozen=True)
class Scripted(Subject):
    """What it draws from its `seed` is its hidden state: no prompt gives that away."""

    seed: int = 0
    on_options: float = ON_OPTIONS
    garbled: float = 0.0  # the share of its choices that cannot be read, whatever they were
    reads: float = 4.0  # in log-odds, how clearly it gives an answer that is in plain sight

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
        return [self._result(_as_a_model_sees(trial)) for trial in trials]

    def effects(self) -> dict[str, float]:
        """The true values of the tests, where they can be worked out."""
        return {}

    def render(self, trial: Trial) -> str:
        return "\n\n".join(content for _, content in trial.turns)

    def fingerprint(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()

    def _result(self, trial: Trial) -> Result:
        prompt = self.render(trial)
        weights = self.weigh(trial) if trial.options else np.empty(0)
        if self.garbled and len(weights) > 1 and chance(self.seed, "garbled", trial.treatment) < self.garbled:
            weights = weights * GARBLED_MASS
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


def _as_a_model_sees(trial: Trial) -> Trial:
    """Tags say which condition a trial is in, and no model is told that."""
    bare = copy.copy(trial)
    object.__setattr__(bare, "tags", {})
    return bare


def injected(trial: Trial) -> Array:
    return np.sum([np.zeros(WIDTH, np.float32), *(e.vector for e in trial.edits if e.kind != "ablate")], axis=0)


def is_written(trial: Trial) -> bool:
    """Whether a trial's only option stands in its first turn."""
    return len(trial.options) == 1 and f"{trial.options[0]} " in trial.turns[0][1]


def has_stray_word(line: str, known: Collection[str]) -> bool:
    """Whether nothing is left of it, or a known line, once some word is taken out."""
    left = (f" {line}".replace(f" {word}", "")[1:] for word in line.split())
    return line not in known and any(each in known or not each for each in left)
