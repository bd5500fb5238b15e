"""What runs on a worker. It keeps the models of the audit in hand, and needs none of that audit's files."""

import gc
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from distributed import get_client, get_worker

from introcheck.core.errors import InputError, RunError
from introcheck.core.files import code_digest
from introcheck.core.subjects import Subject
from introcheck.core.training import ADAPTER_FILES, TrainingRun
from introcheck.core.trials import Result, Trial

Files = Mapping[str, bytes]
MOST_ADAPTED = 8  # that a worker keeps loaded


@dataclass(frozen=True)
class Origin:
    """All that a worker needs in order to load a subject."""

    audit: str  # a later audit loads anew, since a folder's weights may have changed
    model: str
    device: str | None
    dtype: str | None
    gpus: int = 0  # that a worker takes
    shares_machine: bool = False  # then the worker's number says which
    threads: int | None = None
    adapters: tuple[str, ...] = ()  # the names under which the scheduler holds their files, in the order put on
    revision: str | None = None


_turn = threading.Lock()  # hooks belong to the whole process, so a worker's threads take turns
_held: dict[Origin, tuple[Subject, str]] = {}


def serve(code: str, origin: Origin, fingerprint: str | None, work: Callable[[Subject], Any]) -> Any:
    """Our own errors are returned, because Dask logs a raised one with its traceback."""
    with _turn:
        try:
            if code != code_digest():
                raise RunError("A worker has another version of introcheck. Install this one on every machine.")
            subject, found = _subject(origin)
            if fingerprint not in (None, found):
                raise RunError(
                    f"The workers differ in their copy of {origin.model!r} or in its precision. "
                    "Give them the same files and libraries, and set --dtype."
                )
            return found, work(subject)
        except (InputError, RunError) as error:
            return error


def describe(subject: Subject) -> dict[str, Any]:
    return subject.describe() | {"pace": subject.pace}


def answer(trials: Sequence[Trial], subject: Subject) -> list[Result]:
    return subject.run(trials)


def train(training: TrainingRun, earlier: Mapping[str, Files], subject: Subject) -> tuple[Files, float | None]:
    """The adapter's files, and the last loss. `earlier` has the adapters that the training run builds on."""
    losses: list[float | None] = []
    with TemporaryDirectory() as scratch:
        for key, files in earlier.items():
            _unpack(files, Path(scratch, key))
        subject.fine_tune(training.moved_to(Path(scratch)), Path(scratch), lambda _, loss: losses.append(loss))
        return {name: Path(scratch, name).read_bytes() for name in ADAPTER_FILES}, losses[-1]


def _unpack(files: Files, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)


def _subject(origin: Origin) -> tuple[Subject, str]:
    if origin not in _held:
        if any(held.audit != origin.audit for held in _held):
            _held.clear()
            gc.collect()
        for stale in [held for held in _held if held.adapters][:-MOST_ADAPTED]:
            del _held[stale]
        subject = _adapted(origin) if origin.adapters else _load(origin)
        _held[origin] = subject, subject.fingerprint()
    return _held[origin]


def _load(origin: Origin) -> Subject:
    from introcheck.backends.hf.devices import gpu_names, use_threads
    from introcheck.backends.hf.loading import load_model

    if origin.threads:
        use_threads(origin.threads)
    first = origin.gpus * int(get_worker().name) if origin.gpus and origin.shares_machine else 0
    device = gpu_names(first, origin.gpus) if origin.gpus else origin.device
    return load_model(origin.model, device=device, dtype=origin.dtype, revision=origin.revision)


def _adapted(origin: Origin) -> Subject:
    with TemporaryDirectory() as scratch:
        _unpack(get_client().get_dataset(origin.adapters[-1]), Path(scratch))
        return _subject(replace(origin, adapters=origin.adapters[:-1]))[0].adapted(Path(scratch))
