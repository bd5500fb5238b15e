"""`ask` and `train`: do each piece of work once, and remember it by content."""

import copy
import hashlib
import shutil
import weakref
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np
import pandas as pd

from .errors import InputError, RunError, checked_name
from .evidence.ladder import MARGIN
from .keys import course_key, digest, trial_key
from .store import RunFolder
from .subjects import StandIn, Subject
from .training import ADAPTER_FILES, ADAPTER_WEIGHTS, Course
from .trials import Array, Result, Trial

# Trials in a shard. A kill loses at most one shard; a cut between shards recomputes a prefix.
SMALLEST_SHARD, LARGEST_SHARD = 128, 384
ANSWER_COLUMNS = ["key", "logprobs", "text", "states", "cut_off", "text_logprobs"]


@dataclass(frozen=True)
class Step:
    """A shard of trials, or a step of training, is done."""

    paradigm: str
    stage: str
    share: float  # of the stage's trials
    computed: int
    reused: int
    loss: float | None = None  # of a step of training
    like: str | None = None  # in a rehearsal, the stage of which this one is priced as that share


@dataclass
class Bench:
    """What the paradigms of one audit share."""

    subject: Subject
    seed: int = 0
    folder: RunFolder | None = None
    observer: Subject | None = None
    data: Mapping[str, Any] = field(default_factory=dict)
    on_step: Callable[[Step], None] = lambda _: None
    margin: float = MARGIN
    encode: Callable[[Sequence[str]], Array] | None = None  # in place of the sentence encoder that a setting names
    counted: set[str] = field(default_factory=set)  # a trial that two stages ask counts once
    fingerprints: MutableMapping[Subject, str] = field(default_factory=weakref.WeakKeyDictionary)

    def fingerprint(self, subject: Subject) -> str:
        if subject not in self.fingerprints:
            self.fingerprints[subject] = subject.fingerprint()
        return self.fingerprints[subject]

    def adapter(self, key: str) -> Path:
        """Where a fine-tune is kept: in the run folder, or else for as long as this bench lasts."""
        return self.folder.adapter(key) if self.folder else self._scratch / key

    @cached_property
    def _scratch(self) -> Path:
        folder = mkdtemp(prefix="introcheck-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)


class Lab:
    """One paradigm's view of the bench. `tables` is all that its analysis will see."""

    def __init__(self, bench: Bench, paradigm: str) -> None:
        self._bench, self._paradigm, self._prefix = bench, paradigm, ""
        self.subject, self.observer, self.data, self.margin = bench.subject, bench.observer, bench.data, bench.margin
        self.encode = bench.encode
        # A rehearsal prices the trials, so slow work that shapes no trial can be left out of it.
        self.rehearsing = isinstance(bench.subject, StandIn)
        self.tables: dict[str, pd.DataFrame] = {}
        self.notes: set[str] = set()

    def within(self, name: str, subject: Subject | None = None) -> "Lab":
        """The same lab, whose stages are called `name-stage`, and put to another subject if one is given."""
        inner = copy.copy(self)
        inner._prefix, inner.subject = f"{self._prefix}{name}-", subject or self.subject
        return inner

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream for each purpose, so that a change of one setting leaves the other draws alone."""
        return np.random.default_rng([self._bench.seed, zlib.crc32(purpose.encode())])

    def ask(self, stage: str, trials: Iterable[Trial], by: Subject | None = None) -> pd.DataFrame:
        """A row for each trial, in order: its tags, then `key`, `logprobs`, `text` and `states`.

        If any trial generates, there are also `cut_off` and `text_logprobs`.
        """
        subject, asked, name, stage = by or self.subject, list(trials), stage, self._prefix + stage
        fingerprint = self._bench.fingerprint(subject)
        prompts = [subject.render(trial) for trial in asked]
        keys = [trial_key(fingerprint, prompt, trial) for prompt, trial in zip(prompts, asked, strict=True)]
        unique = dict(zip(keys, asked, strict=True))
        results: dict[str, Result] = {}
        unfinished = []
        for shard in _shards(dict(zip(keys, prompts, strict=True))):
            results |= self._bench.folder.results(shard) if self._bench.folder else {}
            if missing := [key for key in shard if key not in results]:
                unfinished.append((shard, missing))
            else:
                self._count(stage, shard, [], len(unique))
        for place, answers in subject.run_each([unique[key] for key in missing] for _, missing in unfinished):
            shard, missing = unfinished[place]
            results |= self._record(subject, stage, {key: unique[key] for key in missing}, answers)
            self._count(stage, shard, missing, len(unique))
        self.notes.update(note for result in results.values() for note in result.notes)

        table = pd.DataFrame([trial.tags for trial in asked], index=range(len(asked)))
        for tag in table.columns.intersection(ANSWER_COLUMNS):
            raise InputError(f"A tag cannot be called {tag!r}, which is a column of the answer. Rename it.")
        table["key"] = keys
        for column in ("logprobs", "text", "states"):
            table[column] = pd.Series([getattr(results[key], column) for key in keys], dtype=object)
        if any(trial.max_new_tokens for trial in asked):
            table["cut_off"] = [results[key].cut_off for key in keys]
            table["text_logprobs"] = [np.array(results[key].text_logprobs, dtype=float) for key in keys]
        self.keep(name, table.drop(columns="states"))
        return table

    def price_like(self, stage: str, like: str, share: float) -> None:
        """In a rehearsal, in place of asking a stage that repeats an earlier one on other items."""
        self._bench.on_step(Step(self._paradigm, self._prefix + stage, share, 0, 0, like=self._prefix + like))

    def fine_tune(self, stage: str, course: Course) -> Subject:
        """The subject with an adapter that was taught this course."""
        return self.subject.adapted(self.train(stage, course))

    def adapted(self, name: str, folder: Path) -> "Lab":
        """As `within`, put to the subject with this adapter. Its fingerprint is derived, to spare reading the base."""
        subject = self.subject.adapted(folder)
        weights = "" if self.rehearsing else hashlib.sha256((folder / ADAPTER_WEIGHTS).read_bytes()).hexdigest()
        self._bench.fingerprints[subject] = digest([self._bench.fingerprint(self.subject), folder.name, weights])
        return self.within(name, subject)

    def train(self, stage: str, course: Course) -> Path:
        """The folder of that adapter. Its name is a digest of all that went into it."""
        if self.rehearsing:  # nothing is kept, so no lesson need be read for the name
            folder = self._bench.adapter(digest([self._paradigm, self._prefix, stage]))
        else:
            folder = self._bench.adapter(course_key(self._bench.fingerprint(self.subject), self.subject, course))
        total, seen = len(course.lessons), 0

        def report(steps: int, loss: float | None) -> None:
            nonlocal seen
            more = min(steps * course.recipe.batch, total) - seen
            seen += more
            counts = (0, more) if loss is None else (more, 0)
            self._bench.on_step(Step(self._paradigm, self._prefix + stage, more / total, *counts, loss))

        if all((folder / name).is_file() for name in ADAPTER_FILES):
            report(course.steps, None)
        else:
            self.subject.fine_tune(course, folder, report)
        return folder

    def keep(self, name: str, table: pd.DataFrame) -> None:
        """Store a table for the analysis."""
        name = self._prefix + checked_name("stage", name)
        if name in self.tables:
            raise ValueError(f"{self._paradigm} has two stages named {name!r}")
        self.tables[name] = table.reset_index(drop=True)

    def _count(self, stage: str, shard: list[str], computed: list[str], total: int) -> None:
        new = set(shard) - self._bench.counted
        self._bench.counted.update(new)
        counts = len(new.intersection(computed)), len(new.difference(computed))
        self._bench.on_step(Step(self._paradigm, stage, len(shard) / total, *counts))

    def _record(
        self, subject: Subject, stage: str, trials: dict[str, Trial], answers: list[Result]
    ) -> dict[str, Result]:
        answered = list(zip(trials, trials.values(), answers, strict=True))
        for _, _, result in answered:
            if np.isnan(result.logprobs).any() or not all(np.isfinite(s).all() for s in result.states):
                raise RunError(
                    f"The model gave NaN in {self._paradigm}, stage {stage}. "
                    "Use --dtype float32 or bfloat16, or lower the strengths."
                )
        if self._bench.folder:
            origin = {"paradigm": self._paradigm, "stage": stage, "subject": subject.name}
            self._bench.folder.add(origin, answered)
        return {key: replace(result, prompt="") for key, _, result in answered}


def train_each(stage: str, jobs: Sequence[tuple[Lab, Course]]) -> list[Path]:
    """As `Lab.train`, for fine-tunes that do not build on one another, as many at once as there are workers."""
    at_once = min((lab.subject.at_once for lab, _ in jobs), default=1)
    if at_once == 1:
        return [lab.train(stage, course) for lab, course in jobs]
    threads = ThreadPoolExecutor(at_once)  # each only waits for a worker, and saves its adapter at once
    try:
        return list(threads.map(lambda job: job[0].train(stage, job[1]), jobs))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _shards(prompts: Mapping[str, str]) -> Iterator[list[str]]:
    """Keys in order of prompt, cut where neighbours share least.

    The cuts ignore what is already stored, so a resumed run forms the same batches, and gets the
    same rounding, as one that was never stopped.
    """
    keys = sorted(prompts, key=prompts.__getitem__)
    start = 0
    while len(keys) - start > LARGEST_SHARD:
        cuts = range(start + LARGEST_SHARD, start + SMALLEST_SHARD - 1, -1)
        stop = min(cuts, key=lambda at: _shared(prompts[keys[at - 1]], prompts[keys[at]]))
        yield keys[start:stop]
        start = stop
    if keys:
        yield keys[start:]


def _shared(first: str, second: str) -> int:
    return bisect_left(range(len(first)), True, key=lambda at: first[: at + 1] != second[: at + 1])
