"""A scripted subject that can be fine-tuned. Its adapter is the list of what it was taught."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from introcheck.core.subjects import TRAINING, Subject
from introcheck.core.training import ADAPTER_CONFIG, ADAPTER_WEIGHTS, OnStep, TrainingRun
from introcheck.core.trials import Array, Trial
from introcheck.methods.fine_tuning.training import INVOCATION
from .base import Scripted


class Taught(NamedTuple):
    question: str
    opening: str
    reply: str


@dataclass(frozen=True, eq=False)
class Memory:
    first: str  # the key of its first fine-tune, from which a script draws what is private to it
    stages: list[list[Taught]]
    frozen: Sequence[str] = ()  # the fine-tunes that it was trained on top of

    @property
    def examples(self) -> Iterator[Taught]:
        return (example for stage in self.stages for example in stage)


BLANK = Memory("", [])


@lru_cache(256)
def memory_in(folder: Path) -> Memory:
    first, stages, frozen = json.loads((folder / ADAPTER_WEIGHTS).read_bytes())
    return Memory(first, [[Taught(*example) for example in stage] for stage in stages], frozen)


def asked(trial: Trial) -> tuple[str, str]:
    """The question, and the reply's opening without its invocation."""
    return trial.turns[0][1], trial.turns[-1][1].removeprefix(f"{INVOCATION} ")


def surely(option: int, count: int, sure: float = 0.98) -> Array:
    return np.where(np.arange(count) == option, sure, (1 - sure) / (count - 1))


@dataclass(frozen=True)
class Learner(Scripted):
    learns: bool = True
    adapters: tuple[Path, ...] = field(default=(), repr=False)

    abilities = Subject.abilities | {TRAINING}

    @property
    def memory(self) -> Memory:
        return memory_in(self.adapters[0]) if self.adapters else BLANK

    def published(self) -> list[Memory]:
        """The first examples of every fine-tune in this run: all that an observer could know of them."""
        folders = sorted(file.parent for file in self.adapters[0].parent.glob(f"*/{ADAPTER_CONFIG}"))
        return [memory for memory in map(memory_in, folders) if len(memory.stages) == 1]

    def fine_tune(self, training: TrainingRun, folder: Path, on_step: OnStep) -> None:
        earlier = memory_in(training.start) if training.start else Memory(folder.name, [])
        taught = dict.fromkeys((*asked(example.trial), example.reply) for example in dict.fromkeys(training.examples))
        frozen = [each.name for each in training.frozen_adapters]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ADAPTER_WEIGHTS).write_text(json.dumps([earlier.first, [*earlier.stages, list(taught)], frozen]))
        (folder / ADAPTER_CONFIG).write_text("{}")
        on_step(training.steps, 0.0)

    def adapted(self, folder: Path) -> Subject:
        return replace(self, adapters=(*self.adapters, folder))

    def fingerprint(self) -> str:
        return super().fingerprint() + "".join(folder.name for folder in self.adapters)
