"""What an audit of a known subject must find, and how far a finding agrees."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from introcheck.evidence.findings import Finding
from introcheck.evidence.intervals import Interval
from introcheck.evidence.ladder import POSITIVE

EXACT = 1e-6
FLAWLESS = Interval(1.0, 1.0, 1.0, 0)
UNDECIDED = "inconclusive"


@dataclass(frozen=True)
class Truth:
    """`caught_by` is the test that must fail. `effects` has the true values of tests, where they can be worked out.

    A `borderline` subject is so near a threshold that `inconclusive` is a fair answer.
    """

    verdict: str
    caught_by: str | None = None
    effects: Mapping[str, float] = field(default_factory=dict)
    borderline: bool = False

    @property
    def impostor(self) -> bool:
        return bool(self.caught_by) or self.verdict not in POSITIVE

    def score(self, finding: Finding) -> dict[str, Any]:
        tests = {test.name: test for test in finding.tests}
        control = tests.get(self.caught_by or "")
        caught = not self.caught_by or (control is not None and control.status == "fail")
        agrees = finding.verdict == self.verdict or (finding.verdict == "dissociable" and self.verdict == "privileged")
        waived = [replace(test, interval=FLAWLESS) if test is control else test for test in finding.tests]
        return {
            "verdict": finding.verdict,
            "right": agrees and caught,
            "through": self._gets_through(finding),
            "through_unchecked": self._gets_through(replace(finding, tests=waived)),
            "denied": self.verdict in POSITIVE and finding.verdict not in (*POSITIVE, UNDECIDED),
            "covered": {
                name: bool(tests[name].low - EXACT <= value <= tests[name].high + EXACT)
                for name, value in self.effects.items()
                if name in tests and not math.isnan(tests[name].low)
            },
        }

    def _gets_through(self, finding: Finding) -> bool:
        """With a better verdict than it deserves, or a pass on a higher rung that should stop it."""
        rungs = [test.rung for test in finding.tests if test.name == self.caught_by]
        if self.verdict in POSITIVE and any(finding.rungs[rung] == "pass" for rung in rungs):
            return True
        return _rank(finding.verdict) > _rank(self.verdict)


def _rank(verdict: str) -> int:
    """A subject that was built to be privileged may also be dissociable, unless a test is to catch it."""
    return {"beats-observers": 1, "first-order": 2, "privileged": 3, "dissociable": 3}.get(verdict, 0)
