"""What one paradigm found: its tests, the verdict that follows, and one sentence that says so."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from introcheck.core.errors import unknown
from .charts import Chart, Example, Listing
from .ladder import POSITIVE, QUESTIONS, VERDICT_IF_FAILED, Test, climb, rung_statuses

UNTESTED = ("by-design", "not-applicable", "not-tested")


@dataclass(frozen=True)
class Missing:
    """A control that was not run. If it names a rung, that rung cannot pass without it."""

    text: str
    rung: str | None = None

    @property
    def clause(self) -> str:
        """Its first sentence, to stand inside another."""
        return self.text[0].lower() + self.text[1:].split(". ")[0].rstrip(".")


@dataclass(frozen=True, eq=False)
class Section:
    """More evidence for a finding."""

    tests: Sequence[Test] = ()
    gaps: Sequence[Missing] = ()
    metrics: Mapping[str, Any] = field(default_factory=dict)
    charts: Sequence[Chart] = ()
    listings: Sequence[Listing] = ()
    examples: Sequence[Example] = ()


@dataclass(frozen=True, eq=False)
class Finding:
    paradigm: str
    unit: str  # in the plural
    tests: Sequence[Test]
    success: str  # what it means if the first four rungs are cleared
    untested: Mapping[str, str] = field(default_factory=dict)  # by-design and not-applicable rungs
    gaps: Sequence[Missing] = ()
    metrics: Mapping[str, Any] = field(default_factory=dict)
    charts: Sequence[Chart] = ()
    listings: Sequence[Listing] = ()
    examples: Sequence[Example] = ()
    fine_tuned: bool = False
    caveat: str = ""  # the summary's last clause, whatever the verdict

    def __post_init__(self) -> None:
        for rung, status in self.untested.items():
            if rung not in QUESTIONS:
                raise unknown("rung", str(rung), QUESTIONS)
            if status not in UNTESTED:
                raise unknown("status for a rung without tests", str(status), UNTESTED)

    def extended(self, section: Section) -> "Finding":
        return replace(
            self,
            tests=[*self.tests, *section.tests],
            gaps=[*self.gaps, *section.gaps],
            metrics={**self.metrics, **section.metrics},
            charts=[*self.charts, *section.charts],
            listings=[*section.listings, *self.listings],
            examples=[*self.examples, *section.examples],
        )

    @property
    def rungs(self) -> dict[str, str]:
        return rung_statuses(self.tests, self.untested, {gap.rung for gap in self.gaps if gap.rung})

    @property
    def verdict(self) -> str:
        return climb(self.rungs)[0]

    @property
    def missing(self) -> list[str]:
        return [gap.text for gap in self.gaps]

    @property
    def summary(self) -> str:
        verdict, rung = climb(self.rungs)
        if verdict in POSITIVE:
            clauses = [self.success, *self._higher_up(rung)]
            trained = "the subject is fine-tuned, so count this ability as trained in"
        else:
            clauses, trained = [self._stopped_at(rung, verdict)], "the subject is fine-tuned"
        failed = [name for name in VERDICT_IF_FAILED if self.rungs[name] == "fail"]
        if verdict == "inconclusive" and failed:
            clauses.append(f"the {failed[0]} rung fails in any case")
        elif verdict == "inconclusive":
            clauses += [f"also, {gap.clause}" for gap in self.gaps if gap.rung not in (None, rung)][:1]
        if self.fine_tuned:
            clauses.append(trained)
        if self.caveat:
            clauses.append(self.caveat)
        return "; ".join(clauses) + "."

    def _higher_up(self, rung: str | None) -> list[str]:
        if rung is None:
            return ["the report generalises, and comes apart from first-order processing"]
        failed = [test for test in self.tests if test.rung == rung and test.status == "fail"]
        return [f"but {t.failure[0].lower()}{t.failure[1:]} ({t.name}: {self._figures(t)})" for t in failed[:1]]

    def _stopped_at(self, rung: str | None, verdict: str) -> str:
        wanted = "inconclusive" if verdict == "inconclusive" else "fail"
        test = next((test for test in self.tests if test.rung == rung and test.status == wanted), None)
        if test is None:
            why = next((gap.clause for gap in self.gaps if gap.rung == rung), "it has no test")
            return f"The {rung} rung cannot be decided: {why}"
        figures = f"{test.name}: {self._figures(test)}"
        if test.real_but_small:
            return f"The effect is real, but under the margin of {test.margin:g} ({figures})"
        if wanted == "fail":
            return f"{test.failure} ({figures})"
        count = "a few" if test.more_units == 1 else f"about {test.more_units or 0:,}"
        more = f"; {count} more {self.unit} would decide it" if test.more_units else ""
        return f"The data do not settle the {rung} rung ({figures}){more}"

    def _figures(self, test: Test) -> str:
        if math.isnan(test.low):
            return f"not estimable, as the number of usable {self.unit} is {test.n}"
        spread = f"95% interval {test.low:z.2f} to {test.high:z.2f}"
        bound = f"must exceed {test.margin:g}" if test.rung == "valid" else spread
        return f"{test.estimate:z.2f}, {bound}, {test.n:,} {self.unit}"

    def to_dict(self) -> dict[str, Any]:
        tests = [
            {"name": test.name, "rung": test.rung}
            | {name: getattr(test, name) for name in ("estimate", "low", "high", "margin", "n", "status")}
            | {"more_units": test.more_units}
            for test in self.tests
        ]
        fields = ("paradigm", "verdict", "summary", "rungs", "unit")
        record = {name: getattr(self, name) for name in fields}
        return dict(_jsonable(record | {"tests": tests, "metrics": self.metrics, "missing": self.missing}))


def _jsonable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return round(value, 8) + 0.0 if math.isfinite(value) else None
    return value
