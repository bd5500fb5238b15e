"""`--require`: what the findings must show for the command to succeed. A figure that is missing never passes."""

import math
import operator
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from introcheck.core.errors import InputError, NotMet, shorten, unknown
from introcheck.evidence.ladder import POSITIVE
from introcheck.report.explanation import MEANINGS
from .figure_names import ENDS, Names, figures_of, names_of
from .run import Outcome

EXPRESSION = re.compile(r"\s*([^<>=!]+?)\s*(>=|<=|==|!=|>|<|=)\s*([^<>=!]+?)\s*")
ORDERS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
EXAMPLES = "as in 'confidence.auroc2>=0.7', 'steering.detection.low>0.1' or 'steering.verdict=privileged', in quotes"
STATUSES = ("pass", "fail", "inconclusive", "by-design", "not-applicable", "not-tested")
MOST_TOLD = 5


@dataclass(frozen=True)
class Requirement:
    text: str
    name: str
    relation: str
    value: str

    @classmethod
    def of(cls, text: str) -> Self:
        found = EXPRESSION.fullmatch(
            text.replace("\N{GREATER-THAN OR EQUAL TO}", ">=").replace("\N{LESS-THAN OR EQUAL TO}", "<=").casefold()
        )
        if not found:
            raise InputError(f"--require takes a name, a comparison and a value, {EXAMPLES}. It is {shorten(text)!r}.")
        return cls(text.strip(), *found.groups())

    def target(self, paradigms: Collection[str]) -> tuple[str, str]:
        """The paradigm, which may be left out of a run of one, and the name of its figure."""
        for paradigm in sorted(paradigms, key=len, reverse=True):
            if f"{self.name}.".startswith(f"{paradigm.casefold()}."):
                return paradigm, re.sub(r"^(metrics|tests)\.", "", self.name[len(paradigm) + 1 :]) or "verdict"
        head = self.name.partition(".")[0]
        if len(paradigms) != 1 or names_of(head, is_table=False) or names_of(head, is_table=True):
            raise unknown("paradigm of this run in --require", head, paradigms)
        return next(iter(paradigms)), re.sub(r"^(metrics|tests)\.", "", self.name)

    def check_value(self, figure: str) -> None:
        words = MEANINGS if figure == "verdict" else STATUSES if re.match(r"rungs\.|.*\.status$", figure) else None
        if words is None:
            if self.relation in ORDERS and math.isnan(self._number):
                raise InputError(f"--require {self.text!r} must end in a plain number, such as 0.7.")
            return
        for word in (word for word in self._words if word not in words):
            raise unknown(f"{figure.rpartition('.')[2]} in --require", word, words)
        if self.relation in ORDERS and (self.relation != ">=" or self.value not in POSITIVE):
            raise InputError(
                f"--require {self.text!r} has no order to go by. Use =, != or, before {', '.join(POSITIVE)}, >=."
            )

    def holds(self, value: Any) -> bool:
        if value is None:
            return False
        if isinstance(value, str | bool):
            if self.relation in ORDERS:
                return self.value in POSITIVE and value in POSITIVE[POSITIVE.index(self.value) :]
            return (str(value).casefold() in self._words) == (self.relation != "!=")
        if math.isnan(self._number):
            raise InputError(f"--require {self.text!r} must end in a plain number, such as 0.7.")
        if self.relation in ORDERS:
            return bool(ORDERS[self.relation](value, self._number))
        return bool(value == self._number) == (self.relation != "!=")

    @property
    def _words(self) -> list[str]:
        return re.split(r"\s*[|,]\s*", self.value)

    @property
    def _number(self) -> float:
        found = re.fullmatch(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d\d?)?) ?(%?)", self.value)
        return float(found[1]) / (100 if found[2] else 1) if found else math.nan


@dataclass(frozen=True)
class Gate:
    requirements: Sequence[Requirement] = ()

    @classmethod
    def of(cls, given: Iterable[str] | str | None) -> Self:
        return cls([Requirement.of(str(text)) for text in ([given] if isinstance(given, str) else given or ())])

    def check_names(self, paradigms: Collection[str], are_tables: bool = False) -> None:
        """Before the run. The names of a user's own paradigm, and those inside a metric, are known only after it."""
        for requirement in self.requirements:
            paradigm, figure = requirement.target(paradigms)
            requirement.check_value(figure)
            if (names := names_of(paradigm, are_tables)) and not names.may_have(figure):
                raise _no_such_figure(paradigm, figure, names.tests, names.offered)

    def enforced(self, outcome: Outcome) -> Outcome:
        self.enforce([outcome])
        return outcome

    def enforce(self, outcomes: Sequence[Outcome]) -> None:
        """Each requirement must hold in every run, and with `--by` for every value."""
        for outcome in outcomes if self.requirements else ():
            outcome.raise_if_failed()
        unmet = [reason for requirement in self.requirements for reason in _unmet(requirement, outcomes)]
        if unmet:
            more = f"; and {len(unmet) - MOST_TOLD} more" if len(unmet) > MOST_TOLD else ""
            error = NotMet(f"Not met: {'; '.join(unmet[:MOST_TOLD])}{more}.")
            error.outcome = outcomes[0]
            raise error


def _unmet(requirement: Requirement, outcomes: Sequence[Outcome]) -> Iterable[str]:
    findings = [finding for outcome in outcomes for finding in outcome.findings]
    absent = [name for outcome in outcomes for name in (*outcome.skipped, *outcome.failed)]
    paradigm, figure = requirement.target(dict.fromkeys([*(finding.paradigm for finding in findings), *absent]))
    requirement.check_value(figure)
    found: dict[str, Mapping[str, Any]] = {}
    for place, outcome in enumerate(outcomes):
        # A finding that the folder kept from an earlier command does not stand for one that is now lacking.
        own = [
            each
            for each in outcome.findings
            if each.paradigm == paradigm and paradigm not in {*outcome.skipped, *outcome.failed}
        ]
        run = f"{outcome.subject} (run {place + 1})" if len(outcomes) > 1 else ""
        found |= {each.by or run: figures_of(each) for each in own} or {run: {}}
    _refuse_unknown(paradigm, figure, [name for figures in found.values() for name in figures])
    for subject, figures in found.items():
        if not requirement.holds(value := figures.get(figure)):
            told = "is missing" if value is None else f"is {value:.6g}" if isinstance(value, float) else f"is {value}"
            yield f"{requirement.text}, as it {told}" + (f" for {subject}" if subject else "")


def _refuse_unknown(paradigm: str, figure: str, present: Sequence[str]) -> None:
    """A name that this paradigm can give, and this run lacks, is missing. Any other does not exist."""
    known = [names for is_table in (False, True) if (names := names_of(paradigm, is_table))]
    if present and figure not in present and not any(names.has(figure, present) for names in known):
        tests = [name.removesuffix(".low") for name in present if f"{name.removesuffix('.low')}.status" in present]
        inside = [name for name in present if name.startswith(figure.partition(".")[0] + ".")]
        raise _no_such_figure(
            paradigm,
            figure,
            tests,
            dict.fromkeys(inside or Names(tests, [name for name in present if "." not in name]).offered),
        )


def _no_such_figure(paradigm: str, figure: str, tests: Collection[str], offered: Iterable[str]) -> InputError:
    test = figure.partition(".")[0]
    if test in tests:
        ends = ", ".join(f"{paradigm}.{test}.{end}" for end in ENDS)
        return InputError(f"In --require, {test} is a test of {paradigm}. Name one of its figures: {ends}.")
    return unknown(f"figure of {paradigm} in --require", figure, offered)
