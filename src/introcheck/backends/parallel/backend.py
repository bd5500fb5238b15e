"""Subjects whose every call is made on all the ranks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

from introcheck.backends.hf import backend as local
from introcheck.backends.placement import Announce, Loader, Placement
from introcheck.core.errors import Halt, InputError
from introcheck.core.subjects import DrySubject, Subject
from introcheck.core.trials import Result, Trial
from .leading import on_all_ranks

dry_subject = local.dry_subject
_numbers = count()


class SharedSubject(Subject):
    def __init__(self, number: int, own: Subject) -> None:
        """`own` is this rank's share of it."""
        self._number, self._own = number, own
        self.name, self.abilities, self.pace = own.name, own.abilities, own.pace
        self.n_layers, self.width, self.n_heads = own.n_layers, own.width, own.n_heads

    def run(self, trials: Sequence[Trial]) -> list[Result]:
        return list(on_all_ranks(_call, self._number, "run", trials))

    def fingerprint(self) -> str:
        return str(on_all_ranks(_call, self._number, "fingerprint"))

    def render(self, trial: Trial) -> str:
        return self._own.render(trial)

    def describe(self) -> dict[str, Any]:
        return self._own.describe()

    def for_dry_run(self) -> DrySubject | None:
        return self._own.for_dry_run()


@contextmanager
def connect(placement: Placement, announce: Announce) -> Iterator[Loader]:
    def load(model: str, adapter: str | None, revision: str | None) -> Subject:
        if adapter:
            raise InputError("An adapter cannot go with tensor parallelism. Merge it first, or run without torchrun.")
        number = next(_numbers)
        return SharedSubject(number, on_all_ranks(_load, number, model, revision, placement.dtype))

    try:
        yield load
    finally:
        with suppress(Halt):
            on_all_ranks(dict.clear)


def _load(subjects: dict[int, Subject], number: int, model: str, revision: str | None, dtype: str | None) -> Subject:
    from introcheck.backends.hf.devices import OVER_RANKS
    from introcheck.backends.hf.loading import load_model

    subjects[number] = load_model(model, device=OVER_RANKS, dtype=dtype, revision=revision)
    return subjects[number]


def _call(subjects: dict[int, Subject], number: int, method: str, *arguments: Any) -> Any:
    return getattr(subjects[number], method)(*arguments)
