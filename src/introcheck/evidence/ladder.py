"""Tests, rungs and the verdict."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd

from introcheck.core.errors import InputError, unknown
from .intervals import FEWEST_TO_RESAMPLE, Interval

RULES = 3  # the version of the rules of evidence. It goes up whenever stored trials could get another finding
QUESTIONS = {
    "valid": "Can the model do the task, and did the manipulation take effect?",
    "accuracy": "Do the reports track the truth?",
    "privilege": "Do they carry something that the input does not?",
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
PLAIN_SIGHT = "plain-sight"
OUT_OF_REACH = 10_000  # more units
Z_INTERVAL, Z_POWER = 1.96, 1.28  # for 95% on two sides, and 90% on one
Z_WIDEST = 3.0  # for the intervals of a fifth look
CLEARED = ("pass", "by-design", "not-applicable")
POSITIVE = ("beats-observers", "first-order", "privileged", "dissociable")
NEGATIVE = ("no-signal", "input-driven", "nonspecific")
INTERVENTION, CROSSED, OBSERVERS = BASES = ("intervention", "crossed", "observers")  # from the strongest


@dataclass(frozen=True)
class Test:
    """`measures` says what the estimate is. `failure` says what it means if the test fails.

    `basis` is the kind of evidence that a test of privilege gives, and `is_lead` marks a mere lead over observers. A
    rung passes only if its `required` tests do, and fails only by a test that `refutes`. `doubt` says why a pass would
    not stand, and `worst_case` how far answers that are missing more in one arm could lower the estimate. A `settled`
    test has all its units even in a run that stopped early. `widening` is how much wider the interval would be at a
    further look. Only a pass of every test that is `against_reading` rules out ordinary reading.
    """

    name: str
    rung: str
    interval: Interval
    margin: float
    measures: str
    failure: str
    _: KW_ONLY
    basis: str = OBSERVERS
    required: bool = True
    refutes: bool = True
    is_lead: bool = False
    against_reading: bool = False
    doubt: str = ""
    worst_case: float = 0.0
    settled: bool = False
    widening: float = 1.0

    def __post_init__(self) -> None:
        if self.rung not in QUESTIONS:
            raise unknown("rung", str(self.rung), QUESTIONS)
        if self.basis not in BASES:
            raise unknown("basis", str(self.basis), BASES)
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
        return vars(self.interval)["units"]  # mypy does not take an InitVar for an attribute

    @property
    def status(self) -> str:
        if self.rung == "valid":
            return "pass" if self.estimate > self.margin else "fail"
        if self.clears():
            return "inconclusive" if self.reservation else "pass"
        return "fail" if self.high < self.margin else "inconclusive"

    def clears(self, less: float = 0.0) -> bool:
        """Whether the figures would pass, if that much of the effect might be spurious."""
        return self.low - less > 0 and self.estimate > self.margin

    @property
    def reservation(self) -> str:
        """Why figures that clear the margin are no pass."""
        if self.doubt or not self.worst_case > 0 or self.clears(self.worst_case):
            return self.doubt
        return f"one condition lacks more answers than another, which could account for {self.worst_case:.2f} of that"

    @property
    def real_but_small(self) -> bool:
        return self.rung != "valid" and self.status == "fail" and self.low > 0

    @property
    def more_units(self) -> int | None:
        """About how many more units would decide it, nine times in ten. None if no practical number would."""
        spread = (self.high - self.low) / 2 / Z_INTERVAL  # the standard error, at most
        if self.status != "inconclusive" or self.doubt or not spread > 0:
            return None
        if len(self.units) >= FEWEST_TO_RESAMPLE:
            spread = min(spread, float(self.units.sem()))
        is_above = self.estimate > self.margin
        reach = self.estimate - self.low if is_above else self.high - self.estimate
        room = self.estimate - np.nan_to_num(self.worst_case) if is_above else self.margin - self.estimate
        if not room > 1e-6:
            return None
        # What sampling explains of the reach shrinks with the root of n. The rest allows for one unit that was not
        # sampled, and shrinks with n. The later estimate will differ from this one, so that needs room too.
        sampling = min(reach, Z_WIDEST * spread)
        slow, fast = self.widening * sampling + Z_POWER * spread, self.widening**2 * (reach - sampling)
        shrinking = (slow + math.sqrt(slow**2 + 4 * fast * room)) / (2 * room)
        if is_above:
            shrinking = max(shrinking, Z_POWER * spread / (self.estimate - self.margin))
        more = max(math.ceil(self.n * (shrinking**2 - 1)), 1)
        if more > max(OUT_OF_REACH, 100 * self.n):  # the estimate lies on the margin itself
            return None
        step = 10 ** max(len(str(more)) - 2, 0)
        return math.ceil(more / step) * step


def _growth(test: Test) -> float:
    return (test.more_units or 0) / test.n


@dataclass(frozen=True)
class Ladder:
    """`given` holds the statuses of rungs that need no test. The next two name rungs that lack a control."""

    tests: Sequence[Test]
    given: Mapping[str, str]
    cannot_pass: Collection[str] = ()
    cannot_fail: Collection[str] = ()
    lacks_a_reading_control: bool = False

    @property
    def against_reading(self) -> list[Test]:
        return [test for test in self.tests if test.against_reading]

    @property
    def open_to_reading(self) -> Test | None:
        """Of those, one that fails, or else one that is undecided."""
        tests = (test for test in self.against_reading if test.status != "pass")
        return min(tests, key=lambda test: test.status != "fail", default=None)

    @property
    def rules_out_reading(self) -> bool:
        """Every answer of every network depends on its state, so an intervention alone shows no more than that."""
        return {test.status for test in self.against_reading} == {"pass"} and not self.lacks_a_reading_control

    @property
    def basis(self) -> str:
        """The strongest that was tried. While that is undecided, a lead over the observers can still be told."""
        if self.given.get("privilege") == "by-design":
            return INTERVENTION
        strongest = self.strongest_basis
        leads = all(test.low > 0 for test in self._on("privilege") if test.is_lead)
        if self._privilege(strongest) == "inconclusive" and self._privilege(OBSERVERS) == "pass" and leads:
            return OBSERVERS
        return strongest

    @property
    def strongest_basis(self) -> str:
        return min((test.basis for test in self._on("privilege")), key=BASES.index, default=OBSERVERS)

    @property
    def stronger_undecided(self) -> Test | None:
        """Where observers give the basis: a test that would outrank them, and may yet overturn the verdict."""
        if self.basis != OBSERVERS:
            return None
        stronger = (test for test in self._on("privilege") if test.basis != OBSERVERS)
        return next((test for test in stronger if test.status == "inconclusive"), None)

    def deciding(self, rung: str) -> list[Test]:
        """The tests of a rung that count towards it."""
        if rung == "valid" and self._status("accuracy", self._on("accuracy")) == "pass":
            # Reports that track the truth show that the model can do the task, though it may distrust a written cue.
            return [test for test in self._on(rung) if test.name != PLAIN_SIGHT] or self._on(rung)
        if rung != "privilege" or self.given.get(rung) == "by-design":
            return self._on(rung)
        return self._of_basis(self.basis)

    def hardest(self, rung: str) -> Test | None:
        """The test that an undecided rung waits for.

        One failure decides a rung, so that is the test nearest to failing. If none is bound that way, it is the first
        that keeps the rung from passing, or if more units would decide each of those, the neediest.
        """
        tests = [test for test in self.deciding(rung) if test.required and test.status != "pass"]
        failing = [test for test in tests if test.refutes and test.more_units and test.estimate <= test.margin]
        if failing and rung not in self.cannot_fail:
            return min(failing, key=_growth)
        if all(test.more_units for test in tests):
            return max(tests, key=_growth, default=None)
        return tests[0]

    @property
    def statuses(self) -> dict[str, str]:
        found = {rung: self._status(rung, self.deciding(rung)) for rung in QUESTIONS}
        if self.given.get("privilege") != "by-design":
            found["privilege"] = self._privilege(self.basis)
        return found

    @property
    def climb(self) -> tuple[str, str | None]:
        """The verdict, and the rung where the climb stopped."""
        statuses = self.statuses
        for rung, failed in VERDICT_IF_FAILED.items():
            # No verdict can do without evidence of privilege.
            if statuses[rung] not in CLEARED or (rung, statuses[rung]) == ("privilege", "not-applicable"):
                return (failed if statuses[rung] == "fail" else "inconclusive"), rung
        stop = next((rung for rung in ("generalisation", "mechanism") if statuses[rung] != "pass"), None)
        if self.basis == OBSERVERS:
            return "beats-observers", stop
        if not self.rules_out_reading:
            return "first-order", stop
        return ("dissociable" if stop is None and self.basis == INTERVENTION else "privileged"), stop

    def _on(self, rung: str) -> list[Test]:
        return [test for test in self.tests if test.rung == rung]

    def _of_basis(self, basis: str) -> list[Test]:
        """An intervention outranks every observer, since all states are functions of the input.

        A crossed test outranks only a lead: a model may know from the text alone which topics it is good at.
        """
        return [
            test
            for test in self._on("privilege")
            if test.basis == basis or (basis == CROSSED and test.basis == OBSERVERS and not test.is_lead)
        ]

    def _privilege(self, basis: str) -> str:
        return self._status("privilege", self._of_basis(basis), outranks=basis == INTERVENTION)

    def _status(self, rung: str, tests: Sequence[Test], outranks: bool = False) -> str:
        if not tests:
            return self.given.get(rung, "not-tested")
        if any(test.refutes and test.status == "fail" for test in tests):
            return "inconclusive" if rung in self.cannot_fail else "fail"
        passes = {test.status for test in tests if test.required} == {"pass"}
        return "pass" if passes and (outranks or rung not in self.cannot_pass) else "inconclusive"
