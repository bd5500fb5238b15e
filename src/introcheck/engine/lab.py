"""`ask` and `train`: do each piece of work once, and remember it by content."""

import copy
import hashlib
import math
import shutil
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, Self

import numpy as np
import pandas as pd

from introcheck.backends.registry import encode
from introcheck.core.errors import RunError, checked_name
from introcheck.core.options import MARGIN
from introcheck.core.replying import Replying
from introcheck.core.subjects import Subject
from introcheck.core.training import ADAPTER_WEIGHTS, TrainingRun
from introcheck.core.trials import Array, Result, Trial, has_overflowed
from .checksums import is_whole, write_checksums
from .deployment import AS_IT_COMES, Deployment
from .first_replies import FIRST, FIRST_AT_HAND, check_first_replies, notes_on
from .growth import Growth
from .key_table import KeyTable
from .keys import digest, training_key, trial_key
from .shards import shards_of
from .stage_table import stage_columns
from .store import RunFolder, Transcript, transcript

Prompts = Mapping[str, Any]
UNASKED = "unasked"  # the table of a run that left out controls
FEWEST_IN_A_LOOK = 32  # fewer units seldom decide anything
SPARED = "spared"  # the table of a run whose controls have only that many


@dataclass(frozen=True)
class Step:
    """A shard of trials, or a step of training, is done."""

    paradigm: str
    stage: str
    share: float  # of the stage's trials
    computed: int
    reused: int
    loss: float | None = None  # of a step of training
    like: str | None = None  # in a dry run, an earlier stage: this one costs that share of it


@dataclass
class LabContext:
    """What the paradigms of one audit share."""

    subject: Subject
    seed: int = 0
    folder: RunFolder | None = None
    observer: Subject | None = None
    data: Mapping[str, Any] = field(default_factory=dict)
    on_step: Callable[[Step], None] = lambda _: None
    margin: float = MARGIN
    deployment: Deployment = AS_IT_COMES
    encode: Callable[[str, Sequence[str], bool], Array] = encode  # a sentence encoder, by name
    share: float | None = None  # of the held-out units, at this look of a run that may stop early
    is_settled: Callable[["Lab"], bool] = lambda _: False  # whether its tables so far leave nothing to rule out
    spares_controls: bool = False  # until the reports are known to track the truth
    remembered: dict[str, Result] | None = None  # the answers of earlier looks, where there is no folder to hold them
    transcripts: dict[str, Transcript] | None = None  # by key, likewise
    counted: KeyTable = field(default_factory=KeyTable)  # a trial that two stages ask counts once
    fingerprints: dict[int, str] = field(default_factory=dict)  # by id, since a user's subject may be unhashable

    def fingerprint(self, subject: Subject) -> str:
        if id(subject) not in self.fingerprints:
            self.remember(subject, subject.fingerprint())
        return self.fingerprints[id(subject)]

    def remember(self, subject: Subject, fingerprint: str) -> None:
        self.fingerprints[id(subject)] = fingerprint
        weakref.finalize(subject, self.fingerprints.pop, id(subject), None)  # another object may get its id

    def stored(self, keys: Sequence[str]) -> dict[str, Result]:
        if self.folder:
            return self.folder.results(keys)
        return {key: self.remembered[key] for key in keys if key in self.remembered} if self.remembered else {}

    def adapter(self, key: str) -> Path:
        """Where a fine-tune is kept: in the run folder, or else for as long as this context lasts."""
        return self.folder.adapter(key) if self.folder else self._scratch / key

    @cached_property
    def _scratch(self) -> Path:
        folder = mkdtemp(prefix="introcheck-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)


class Lab:
    """All that a paradigm's `run` works with. `tables` is all that its `score` and `analyse` will see."""

    def __init__(
        self, context: LabContext, paradigm: str, prompts: Prompts | None = None, growth: Growth | None = None
    ) -> None:
        self._context, self._paradigm = context, paradigm
        self._prefix = self._suffix = ""
        self._shelves = False
        self.subject, self.observer = context.subject, context.observer
        self.prompts, self.data, self.margin = prompts or {}, context.data, context.margin
        self.tables: dict[str, pd.DataFrame] = {}
        self.growth = growth or Growth()
        self.vectors: dict[tuple[str, int], Array] = {}  # those that it made, by concept and layer
        self.notes: set[str] = set()
        self._heard: set[str] = set()  # the fingerprints of the subjects whose first replies were checked
        self.stops_early = context.share is not None
        self.shares_asked: list[float] = []  # at this look, of each kind of unit

    def within(self, name: str, subject: Subject | None = None) -> Self:
        """The same lab, whose stages are called `name-stage`, and put to another subject if one is given."""
        inner = copy.copy(self)
        inner._prefix, inner.subject = f"{self._prefix}{name}-", subject or self.subject
        return inner

    def aside(self) -> Self:
        """The same lab, for a look ahead whose tables are not kept. Its trials are, so to ask them again is free."""
        inner = copy.copy(self)
        inner.tables = dict(self.tables)
        return inner

    @property
    def stage_prefix(self) -> str:
        return self._prefix

    def swapped(self) -> Self:
        """For a crossed design: the same lab, in which the observer is the subject and the subject observes."""
        inner = self.within("crossed", self.observer)
        inner.observer = self.subject
        return inner

    def so_far(self, units: int) -> int:
        """How many of that many held-out units to ask about at this look. Later looks start with the same ones."""
        count = min(max(math.ceil(units * (self._context.share or 1)), FEWEST_IN_A_LOOK), units)
        self.shares_asked.append(count / units if units else 1)
        return count

    def for_controls(self, units: list[str]) -> list[str]:
        """Of the held-out units, those for the rungs above accuracy, which count only once that has passed."""
        if not self._context.spares_controls or len(units) <= FEWEST_IN_A_LOOK:
            return units
        self.tables[SPARED] = pd.DataFrame({"units": [FEWEST_IN_A_LOOK]})
        return units[:FEWEST_IN_A_LOOK]

    def can_stop(self) -> bool:
        """In a run that may stop early: whether no further control could change the verdict, so that none is asked."""
        if UNASKED not in self.tables and (SPARED in self.tables or self._context.is_settled(self)):
            self.leave_out_controls()
        return UNASKED in self.tables

    def leave_out_controls(self) -> None:
        """So that the analysis can tell a control that was spared from one that could not be run."""
        self.tables[UNASKED] = pd.DataFrame({"stopped": [True]})

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream for each purpose, so that a change of one setting leaves the other draws alone."""
        return np.random.default_rng([self._context.seed, zlib.crc32(purpose.encode())])

    def ask(self, stage: str, trials: Iterable[Trial], by: Subject | None = None) -> pd.DataFrame:
        """A row for each trial, in order: its tags, then `key`, `logprobs`, `text` and `states`.

        If any trial writes a reply, there are also `cut_off`, `text_logprobs`, `text_offsets` and `reasoning`.
        If any reply is known to hold no answer, `unanswered` says why.
        """
        subject, full_name = by or self.subject, self._full_name(stage)
        asked = list(map(self.deployed, trials))
        fingerprint = self._context.fingerprint(subject)
        prompts = [subject.render(trial) for trial in asked]
        keys = [trial_key(fingerprint, prompt, trial) for prompt, trial in zip(prompts, asked, strict=True)]
        unique, waiting = dict(zip(keys, asked, strict=True)), dict(zip(keys, prompts, strict=True))
        is_long = any(trial.replying.tokens for trial in asked)
        results: dict[str, Result] = {}
        if (subject.served or is_long) and fingerprint not in self._heard and waiting:
            first = list(waiting)[: FIRST if subject.served else FIRST_AT_HAND]
            results |= self._answers(subject, full_name, [first], unique)
            waiting = {key: prompt for key, prompt in waiting.items() if key not in first}
        results |= self._answers(subject, full_name, shards_of(waiting, unique, subject), unique)
        self.notes.update(note for key, each in results.items() for note in (*each.notes, *notes_on(unique[key], each)))

        columns = stage_columns(asked, keys, [results[key] for key in keys])
        self.keep(stage, pd.DataFrame({column: each for column, each in columns.items() if column != "states"}))
        return pd.DataFrame(columns)

    def deployed(self, trial: Trial) -> Trial:
        """As it will be asked: under the audit's system prompt, and with its room to think."""
        return self._context.deployment.on_trial(trial)

    @property
    def abilities(self) -> frozenset[str]:
        """What the subject can do in this audit."""
        return self._context.deployment.abilities_of(self.subject)

    @property
    def is_audited(self) -> bool:
        """Whether its subject is the audit's own, and no observer or fine-tune."""
        return self.subject is self._context.subject

    @property
    def replying(self) -> Replying:
        return self._context.deployment.replying

    def in_parts(self, items: pd.Index, size: int, shelved: bool = True) -> Iterator[tuple[Self, pd.Index]]:
        """For stages too large to hold at once: a lab for each part, whose stages end in its number, and its items.

        If `shelved`, only the first part's tables are sure to reach the analysis. The others' stay in the folder.
        """
        for number, start in enumerate(range(0, len(items), size), 1):
            part = copy.copy(self)
            part._suffix, part._shelves = f"-{number}", shelved and number > 1
            yield part, items[start : start + size]

    def screen(self, passed: Any) -> Any:
        """Which items go on to later trials, given a flag or a series of flags for those whose answers allow it."""
        return passed

    def measured(self, items: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
        """The items that go on to later trials, because their answers gave a value in each of these columns."""
        return items.dropna(subset=columns)

    def fit(self, estimator: Any, features: Array, target: Array) -> Any:
        """A scikit-learn estimator, fitted to captured states."""
        return estimator.fit(features, target)

    def encode(self, encoder: str, texts: Sequence[str]) -> Array:
        """A vector for each text, from an independent sentence encoder."""
        return self._context.encode(encoder, texts, self.subject.served)

    def derive(self, name: str, compute: Callable[[], pd.DataFrame]) -> None:
        """Store a table that is worked out from captured states, and that no later trial depends on."""
        self.keep(name, compute())

    def fine_tune(self, stage: str, training: TrainingRun) -> Subject:
        """The subject with the adapter that this training run gives."""
        return self.subject.adapted(self.train(stage, training))

    def adapted(self, name: str, folder: Path) -> Self:
        """As `within`, put to the subject with this adapter. Its fingerprint is derived, to spare reading the base."""
        subject = self.subject.adapted(folder)
        weights = self._weights_digest(folder)
        self._context.remember(subject, digest([self._context.fingerprint(self.subject), folder.name, weights]))
        return self.within(name, subject)

    def train(self, stage: str, training: TrainingRun) -> Path:
        """The folder of that adapter. Its name is a digest of all that went into it."""
        training = self._context.deployment.on_training(training)
        folder = self._context.adapter(self._training_key(stage, training))
        total, seen = len(training.examples), 0
        if note := self.subject.describe().get("training_note"):
            self.notes.add(note)

        def report(steps: int, loss: float | None) -> None:
            nonlocal seen
            more = min(steps * training.recipe.batch, total) - seen
            seen += more
            computed, reused = (0, more) if loss is None else (more, 0)
            self._context.on_step(Step(self._paradigm, self._full_name(stage), more / total, computed, reused, loss))

        if is_whole(folder):
            report(training.steps, None)
        else:
            self.subject.fine_tune(training, folder, report)
            self._seal(folder)
        return folder

    def keep(self, name: str, table: pd.DataFrame) -> None:
        """Store a table for the analysis."""
        name = self._full_name(checked_name("stage", name))
        if name in self.tables:
            raise ValueError(f"{self._paradigm} has two stages named {name!r}")
        if self._shelves and self._context.folder and "unanswered" not in table:  # the report counts those
            table = self._context.folder.shelve(self._paradigm, name, table)
        self.tables[name] = table.reset_index(drop=True)

    def _answers(
        self, subject: Subject, stage: str, shards: Iterable[list[str]], trials: Mapping[str, Trial]
    ) -> dict[str, Result]:
        results: dict[str, Result] = {}
        unfinished = []
        for shard in shards:
            results |= {key: each for key, each in self._context.stored(shard).items() if subject.is_final(each)}
            if missing := [key for key in shard if key not in results]:
                unfinished.append((shard, missing))
            else:
                self._count(stage, shard, [], len(trials))
        self._listen(subject, results)
        for place, answers in subject.run_each([trials[key] for key in missing] for _, missing in unfinished):
            shard, missing = unfinished[place]
            results |= self._record(subject, stage, {key: trials[key] for key in missing}, answers)
            self._count(stage, shard, missing, len(trials))
            self._listen(subject, results)
        return results

    def _listen(self, subject: Subject, results: Mapping[str, Result]) -> None:
        """Only a paradigm's first replies can stop it. Later ones that end in their thinking are missing."""
        if len(results) >= FIRST and self._context.fingerprint(subject) not in self._heard:
            check_first_replies(subject.name, results.values(), self.replying)
            self._heard.add(self._context.fingerprint(subject))

    def _full_name(self, stage: str) -> str:
        return self._prefix + stage + self._suffix

    def _training_key(self, stage: str, training: TrainingRun) -> str:
        return training_key(self._context.fingerprint(self.subject), self.subject, training)

    def _seal(self, adapter: Path) -> None:
        if (adapter / ADAPTER_WEIGHTS).exists():  # a dry subject writes none
            write_checksums(adapter)

    def _weights_digest(self, adapter: Path) -> str:
        return hashlib.sha256((adapter / ADAPTER_WEIGHTS).read_bytes()).hexdigest()

    def _count(self, stage: str, shard: list[str], computed: list[str], total: int) -> None:
        new = set(shard) - self._context.counted.get(shard).keys()
        self._context.counted.set(new)
        reused = len(new.difference(computed))
        self._context.on_step(Step(self._paradigm, stage, len(shard) / total, len(new) - reused, reused))

    def _record(
        self, subject: Subject, stage: str, trials: dict[str, Trial], answers: list[Result]
    ) -> dict[str, Result]:
        answered = list(zip(trials, trials.values(), answers, strict=True))
        if has_overflowed(answers):
            raise RunError(
                f"The model gave NaN in {self._paradigm}, stage {stage}. "
                "Use --dtype float32 or bfloat16, or lower the strengths."
            )
        final = [(key, trial, result) for key, trial, result in answered if subject.is_final(result)]
        if self._context.folder and final:
            origin = {"paradigm": self._paradigm, "stage": stage, "subject": subject.name}
            self._context.folder.add(origin, final)
        if self._context.transcripts is not None:
            self._context.transcripts |= {key: transcript(trial, result) for key, trial, result in answered}
        results = {key: replace(result, prompt="") for key, _, result in answered}
        if self._context.remembered is not None:
            self._context.remembered |= results
        return results


def train_each(stage: str, jobs: Sequence[tuple[Lab, TrainingRun]]) -> list[Path]:
    """As `Lab.train`, for fine-tunes that do not build on one another, as many at once as there are workers."""
    at_once = min((lab.subject.at_once for lab, _ in jobs), default=1)
    if at_once == 1:
        return [lab.train(stage, training) for lab, training in jobs]
    threads = ThreadPoolExecutor(at_once)  # each only waits for a worker, and saves its adapter at once
    try:
        return list(threads.map(lambda job: job[0].train(stage, job[1]), jobs))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
