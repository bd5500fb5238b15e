"""A model that lives on the workers. Here there is only its tokenizer and its outline."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from introcheck.core.files import code_digest, write_atomically
from introcheck.core.subjects import DrySubject, Subject
from introcheck.core.training import ADAPTER_FILES, OnStep, TrainingRun
from introcheck.core.trials import Result, Trial
from . import worker
from .pool import Pool


class RemoteSubject(Subject):
    def __init__(self, pool: Pool, origin: worker.Origin, outline: DrySubject, adapter: str | None = None) -> None:
        """`adapter` is the name for the record."""
        self._pool, self._origin, self._outline = pool, origin, outline
        self.name, self.abilities = outline.name, outline.abilities
        self.n_layers, self.width, self.n_heads = outline.n_layers, outline.width, outline.n_heads
        self._fingerprint = ""
        ((_, described),) = self._on_workers([worker.describe])
        self.pace = described.pop("pace")
        self._described = described | {"name": self.name, "adapter": adapter}

    def run(self, trials: Sequence[Trial]) -> list[Result]:
        ((_, results),) = self.run_each([trials])
        return results

    def run_each(self, shards: Iterable[Sequence[Trial]]) -> Iterator[tuple[int, list[Result]]]:
        return self._on_workers(partial(worker.answer, shard) for shard in shards)

    @property
    def at_once(self) -> int:  # type: ignore[override]
        return max(self._pool.size, 1)

    def fine_tune(self, training: TrainingRun, folder: Path, on_step: OnStep) -> None:
        earlier = {each.name: _files(each) for each in training.adapters}
        ((_, (files, loss)),) = self._on_workers([partial(worker.train, training, earlier)])
        for name in ADAPTER_FILES:
            write_atomically(folder / name, files[name])
        on_step(training.steps, loss)

    def adapted(self, folder: Path) -> Subject:
        return self.with_adapter(_files(folder), folder.name)

    def with_adapter(self, files: Mapping[str, bytes], label: str) -> "RemoteSubject":
        origin = replace(self._origin, adapters=(*self._origin.adapters, self._pool.publish(files)))
        return RemoteSubject(self._pool, origin, self._outline, label)

    def render(self, trial: Trial) -> str:
        return self._outline.render(trial)

    def fingerprint(self) -> str:
        return self._fingerprint

    def describe(self) -> dict[str, Any]:
        return self._described | {"workers": self._pool.size}

    def for_dry_run(self) -> DrySubject:
        return copy.copy(self._outline)

    def _on_workers(self, works: Iterable[Callable[[Subject], Any]]) -> Iterator[tuple[int, Any]]:
        """The first worker to answer sets the fingerprint that all others must have."""
        serve = partial(worker.serve, code_digest(), self._origin, self._fingerprint or None)
        for place, outcome in self._pool.each(partial(serve, work) for work in works):
            if isinstance(outcome, Exception):
                raise outcome
            self._fingerprint, result = outcome
            yield place, result


def _files(adapter: Path) -> dict[str, bytes]:
    return {name: (adapter / name).read_bytes() for name in ADAPTER_FILES}
