"""When a server's stored replies may stand for the server of today.

A name and an address say nothing of the weights behind them. So a paradigm's replies belong to a *sitting*, which
lasts until its audit has finished, and is part of their keys.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np

from introcheck.core.replying import Replying
from introcheck.core.subjects import Subject
from introcheck.core.trials import Result, Trial
from .keys import trial_key
from .lab import LabContext
from .schema import plain_trial_in, result_in
from .store import RunFolder

SPOT_CHECKS, FROM_A_SHARD = 32, 8  # trials
SAME_PROBABILITY = 0.02  # a server's batching moves probabilities a little
RECENT = timedelta(hours=12)  # less than lies between two nightly builds


@dataclass(frozen=True)
class Sitting:
    name: str = ""  # that of a folder's first
    began: str | None = None
    finished: bool = False

    @property
    def is_recent(self) -> bool:
        return self.began is not None and datetime.now(UTC) - datetime.fromisoformat(self.began) < RECENT


class Sittings:
    """Those of one audit's paradigms. Make it before the audit changes the folder's record."""

    def __init__(self, folder: RunFolder, asked: Sequence[str], is_gated: bool, resumes_a_study: bool) -> None:
        earlier = folder.earlier()
        self._folder, self._is_gated, self._resumes_a_study = folder, is_gated, resumes_a_study
        self._sittings = {name: Sitting(**each) for name, each in earlier.get("sittings", {}).items()}
        if not self._sittings:  # any replies are then under the first name
            is_new = not earlier and not any(folder.path.glob("trials/*.parquet"))
            first = Sitting(began=_now() if is_new else None, finished=not earlier and not is_new)
            self._sittings = dict.fromkeys([*earlier.get("paradigms", {}), *asked], first)
        if earlier.get("asked") != list(asked):  # this resumes no audit of which they were a part
            self._close(earlier.get("paradigms", {}))

    def stored(self) -> dict[str, dict[str, object]]:
        return {name: asdict(each) for name, each in self._sittings.items()}

    def take(self, paradigm: str, context: LabContext) -> tuple[LabContext, bool]:
        """The context in which to ask the paradigm, and whether that sets earlier replies aside."""
        now = _now()
        earlier, new = self._sittings.get(paradigm), Sitting(now, now)
        sitting = earlier if earlier and self._stands(paradigm, earlier, new, context) else new
        self._sittings[paradigm] = sitting
        self._folder.update(sittings=self.stored())
        return _within(sitting, context), earlier is not None and sitting is new

    def finish(self) -> None:
        """After an audit in which nothing failed."""
        self._close(self._folder.record()["paradigms"])
        self._folder.update(sittings=self.stored())

    def _close(self, entries: dict[str, dict[str, object]]) -> None:
        for name, entry in entries.items():
            if name in self._sittings and not entry.get("outdated") and not entry.get("unfinished"):
                self._sittings[name] = replace(self._sittings[name], finished=True)

    def _stands(self, paradigm: str, sitting: Sitting, new: Sitting, context: LabContext) -> bool:
        """Resuming is free. Otherwise the server must answer as it did, and a gate takes no finished run at all."""
        if not self._is_gated and (self._resumes_a_study or not sitting.finished):
            return True
        if self._is_gated and (sitting.finished or sitting.is_recent):
            return not sitting.finished
        then, today = _within(sitting, context), _within(new, context)
        replying = context.deployment.replying
        if then.subject.served:
            own = self._sample(paradigm, then.subject, replying)
            if not own or not _answers_alike(today.subject, own):
                return False
        if then.observer and today.observer and then.observer.served:  # it may be new to the run, and have no trials
            return _answers_alike(today.observer, self._sample(paradigm, then.observer, replying))
        return True

    def _sample(self, paradigm: str, subject: Subject, replying: Replying) -> list[tuple[Trial, Result]]:
        """Spread over the stages. A reply that was sampled may differ from one server's own, so it shows nothing."""
        fingerprint, stored = subject.fingerprint(), []
        for row in self._folder.some_rows(FROM_A_SHARD):
            trial = plain_trial_in(row) if row["paradigm"] == paradigm and not row["temperature"] else None
            is_theirs = trial is not None and trial_key(fingerprint, row["prompt"], trial) == row["key"]
            if trial and is_theirs and trial.replying == replying:
                stored.append((trial, result_in(row)))
        return [stored[at] for at in np.linspace(0, len(stored) - 1, min(SPOT_CHECKS, len(stored)), dtype=int)]


def _within(sitting: Sitting, context: LabContext) -> LabContext:
    observer = context.observer and context.observer.in_sitting(sitting.name)
    return replace(context, subject=context.subject.in_sitting(sitting.name), observer=observer)


def _answers_alike(subject: Subject, stored: Sequence[tuple[Trial, Result]]) -> bool:
    for (trial, then), today in zip(stored, subject.run([trial for trial, _ in stored]), strict=True):
        moved = np.abs(np.exp(then.logprobs) - np.exp(today.logprobs)).max(initial=0)
        if moved > SAME_PROBABILITY or (trial.max_new_tokens and then.text != today.text):
            return False
    return True


def _now() -> str:
    return datetime.now(UTC).isoformat()
