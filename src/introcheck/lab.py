"""`ask`: answer trials once, remember them by content, and return a table."""

import hashlib
import json
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from .errors import RunError
from .store import RunFolder
from .subjects import StandIn, Subject
from .trials import Result, Trial

# Trials in a shard. A kill loses at most one shard; a cut between shards recomputes a prefix.
SMALLEST_SHARD, LARGEST_SHARD = 128, 384


@dataclass(frozen=True)
class Step:
    """A shard is done."""

    paradigm: str
    stage: str
    share: float  # of the stage's trials
    computed: int
    reused: int


@dataclass
class Bench:
    """What the paradigms of one audit share."""

    subject: Subject
    seed: int = 0
    folder: RunFolder | None = None
    observer: Subject | None = None
    data: Mapping[str, Any] = field(default_factory=dict)
    on_step: Callable[[Step], None] = lambda _: None
    counted: set[str] = field(default_factory=set)  # a trial that two stages ask counts once
    _fingerprints: dict[Subject, str] = field(default_factory=dict)

    def fingerprint(self, subject: Subject) -> str:
        if subject not in self._fingerprints:
            self._fingerprints[subject] = subject.fingerprint()
        return self._fingerprints[subject]


class Lab:
    """One paradigm's view of the bench. `tables` is all that its analysis will see."""

    def __init__(self, bench: Bench, paradigm: str) -> None:
        self._bench, self._paradigm = bench, paradigm
        self.subject, self.observer, self.data = bench.subject, bench.observer, bench.data
        # A rehearsal prices the trials, so slow work that shapes no trial can be left out of it.
        self.rehearsing = isinstance(bench.subject, StandIn)
        self.tables: dict[str, pd.DataFrame] = {}
        self.notes: set[str] = set()

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream for each purpose, so that a change of one setting leaves the other draws alone."""
        return np.random.default_rng([self._bench.seed, zlib.crc32(purpose.encode())])

    def ask(self, stage: str, trials: Iterable[Trial], by: Subject | None = None) -> pd.DataFrame:
        """A row for each trial, in order: its tags, then `key`, `logprobs`, `text` and `states`."""
        subject, asked = by or self.subject, list(trials)
        fingerprint = self._bench.fingerprint(subject)
        prompts = [subject.render(trial) for trial in asked]
        keys = [_key(fingerprint, prompt, trial) for prompt, trial in zip(prompts, asked, strict=True)]
        unique = dict(zip(keys, asked, strict=True))
        results: dict[str, Result] = {}
        for shard in _shards(dict(zip(keys, prompts, strict=True))):
            stored = self._bench.folder.results(shard) if self._bench.folder else {}
            fresh = self._answer(subject, stage, {key: unique[key] for key in shard if key not in stored})
            results |= stored | fresh
            new = set(shard) - self._bench.counted
            self._bench.counted.update(new)
            counts = len(new & fresh.keys()), len(new & stored.keys())
            self._bench.on_step(Step(self._paradigm, stage, len(shard) / len(unique), *counts))
        self.notes.update(note for result in results.values() for note in result.notes)

        table = pd.DataFrame([trial.tags for trial in asked], index=range(len(asked)))
        table["key"] = keys
        for name in ("logprobs", "text", "states"):
            table[name] = pd.Series([getattr(results[key], name) for key in keys], dtype=object)
        self.keep(stage, table.drop(columns="states"))
        return table

    def keep(self, name: str, table: pd.DataFrame) -> None:
        """Store a table for the analysis."""
        if name in self.tables:
            raise ValueError(f"{self._paradigm} has two stages named {name!r}")
        self.tables[name] = table.reset_index(drop=True)

    def _answer(self, subject: Subject, stage: str, trials: dict[str, Trial]) -> dict[str, Result]:
        if not trials:
            return {}
        answered = list(zip(trials, trials.values(), subject.run(list(trials.values())), strict=True))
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


def _key(fingerprint: str, prompt: str, trial: Trial) -> str:
    edits = [(edit.effect, edit.span, edit.after, edit.onward) for edit in trial.edits]
    sampling = (float(trial.temperature), trial.seed) if trial.max_new_tokens and trial.temperature else None
    captures = [astuple(capture) for capture in trial.captures]
    content = [
        fingerprint,
        prompt,
        trial.turns,
        trial.spellings,
        edits,
        captures,
        trial.max_new_tokens,
        sampling,
    ]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:32]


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
