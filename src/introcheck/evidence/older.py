"""A finding that an earlier version of the rules made. It is shown as it was stored."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .charts import Chart
from .findings import Finding, Missing
from .intervals import Interval
from .ladder import Ladder, Test

SAME = 1e-6  # estimates are stored to eight places
Stored = Mapping[str, Any]  # as findings.json has it


@dataclass(frozen=True)
class _StoredLadder(Ladder):
    stored: Stored = field(default_factory=dict)

    @property
    def basis(self) -> str:
        return str(self.stored["basis"])

    @property
    def statuses(self) -> dict[str, str]:
        return dict(self.stored["rungs"])

    @property
    def climb(self) -> tuple[str, str | None]:
        return self.stored["verdict"], super().climb[1]


@dataclass(frozen=True, eq=False)
class OlderFinding(Finding):
    stored: Stored = field(default_factory=dict)

    @property
    def ladder(self) -> Ladder:
        return _StoredLadder(self.tests, self.untested, stored=self.stored)

    @property
    def summary(self) -> str:
        return str(self.stored["summary"])

    def to_dict(self) -> dict[str, Any]:
        return dict(self.stored)


def as_stored(stored: Stored, today: Finding | None, measures: Mapping[str, str], pictures: Sequence[Chart]) -> Finding:
    """Its charts and its units' values were not stored as data, so they come from `today`'s analysis of its tables.

    Where there is none, it has the `pictures` that were drawn of it, and what each test `measures`.
    """
    shown = today or Finding(stored["paradigm"], "", [], "", charts=pictures)
    known = {test.name: test for test in shown.tests}
    tests = [_test(each, known.get(each["name"]), measures.get(each["name"], each["name"])) for each in stored["tests"]]
    parts: dict[str, Any] = vars(shown) | {name: stored.get(name) for name in ("unit", "metrics", "by")}
    parts |= {"tests": tests, "gaps": list(map(Missing, stored["missing"])), "fine_tuned": stored["trained_in"]}
    return replace(OlderFinding(**parts), to_grow={}, stored=stored)


def _test(stored: Stored, today: Test | None, measures: str) -> Test:
    estimate, low, high = (math.nan if stored[end] is None else stored[end] for end in ("estimate", "low", "high"))
    units = today.units if today and abs(today.estimate - estimate) < SAME else None
    interval = Interval(estimate, low, high, stored["n"], units)
    doubt = "" if stored["status"] == "pass" else "the rules of that version did not let it pass"
    test = today or Test(stored["name"], stored["rung"], interval, stored["margin"], measures, "")
    return replace(test, rung=stored["rung"], interval=interval, margin=stored["margin"], doubt=doubt, worst_case=0)
