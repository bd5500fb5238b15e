"""Tests, rungs and the verdict."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from introcheck.core.errors import InputError, unknown
from .intervals import Interval

QUESTIONS = {
    "valid": "Did the model take the task, and the manipulation take effect?",
    "accuracy": "Do the reports track the truth?",
    "privilege": "Better than the best observer who sees only the input?",
    "specificity": "This state, and not any oddity, damage or bias to one answer?",
    "generalisation": "On kinds of case it was not tuned or trained on?",
    "mechanism": "Can the report be dissociated from first-order processing?",
}
VERDICT_IF_FAILED = {
    "valid": "invalid",
    "accuracy": "no-signal",
    "privilege": "input-driven",
    "specificity": "nonspecific",
}
CLEARED = ("pass", "by-design", "not-applicable")
POSITIVE = ("privileged", "dissociable")


@dataclass(frozen=True)
class Test:
    """`measures` says what the estimate is. `failure` says what it means if the test fails."""

    name: str
    rung: str
    interval: Interval
    margin: float
    measures: str
    failure: str

    def __post_init__(self) -> None:
        if self.rung not in QUESTIONS:
            raise unknown("rung", str(self.rung), QUESTIONS)
        if not isinstance(self.interval, Interval):
            raise InputError(f"The test {self.name!r} needs an interval, such as ic.mean_interval(values).")

    @property
    def estimate(self) -> float:
        return self.interval.estimate

    @property
    def low(self) -> float:
        return self.interval.low

    @property
    def high(self) -> float:
        return self.interval.high

    @property
    def n(self) -> int:
        return self.interval.n

    @property
    def units(self) -> pd.Series:
        """The value for each unit, by the unit's name."""
        return vars(self.interval)["units"]

    @property
    def status(self) -> str:
        if self.rung == "valid":
            return "pass" if self.estimate > self.margin else "fail"
        if self.low > 0 and self.estimate > self.margin:
            return "pass"
        return "fail" if self.high < self.margin else "inconclusive"

    @property
    def real_but_small(self) -> bool:
        return self.rung != "valid" and self.status == "fail" and self.low > 0

    @property
    def more_units(self) -> int | None:
        """About how many more units would decide it, if the estimate held. None if no number would."""
        if self.estimate > self.margin:
            reach, room = self.estimate - self.low, self.estimate
        else:
            reach, room = self.high - self.estimate, self.margin - self.estimate
        if self.status != "inconclusive" or not (reach > 0 and room > 1e-6):
            return None
        more = max(math.ceil(self.n * ((reach / room) ** 2 - 1)), 1)
        step = 10 ** max(len(str(more)) - 2, 0)
        return math.ceil(more / step) * step


def rung_statuses(tests: Sequence[Test], given: Mapping[str, str], lacking: Collection[str]) -> dict[str, str]:
    """`given` holds the statuses of rungs that need no test. A rung in `lacking` cannot pass."""
    statuses = {}
    for rung in QUESTIONS:
        found = {test.status for test in tests if test.rung == rung}
        if not found:
            statuses[rung] = given.get(rung, "not-tested")
        elif "fail" in found:
            statuses[rung] = "fail"
        else:
            statuses[rung] = "pass" if found == {"pass"} and rung not in lacking else "inconclusive"
    return statuses


def climb(statuses: Mapping[str, str]) -> tuple[str, str | None]:
    """The verdict, and the rung where the climb stopped."""
    for rung, failed in VERDICT_IF_FAILED.items():
        if statuses[rung] not in CLEARED:
            return failed if statuses[rung] == "fail" else "inconclusive", rung
    for rung in ("generalisation", "mechanism"):
        if statuses[rung] != "pass":
            return "privileged", rung
    return "dissociable", None
