"""One sentence that says why a finding has its verdict."""

import math
from typing import TYPE_CHECKING

from introcheck.core.text import as_clause
from .ladder import CROSSED, OBSERVERS, POSITIVE, VERDICT_IF_FAILED, Test

if TYPE_CHECKING:
    from .findings import Finding

TRAINED_IN = "the subject is fine-tuned, so any ability that it shows counts as trained in"
UNDERSTATES = (
    "A failed test can understate access as well as refute it, for instance where the model has no words for the state."
)


def summary_of(finding: "Finding") -> str:
    verdict, rung = finding.ladder.climb
    if verdict in POSITIVE:
        clauses = [finding.success, *_basis(finding), *_higher_up(finding, rung)]
    elif verdict == "inconclusive":
        clauses = [_undecided(finding, str(rung)), *_above(finding, rung)]
    else:
        clauses = [_failed(finding, str(rung))]
    if finding.trained_in:
        clauses.append(TRAINED_IN)
    return "; ".join(filter(None, [*clauses, finding.caveat])) + "."


def _basis(finding: "Finding") -> list[str]:
    if finding.basis == CROSSED:
        return ["of two models that report on both, each does better on itself"]
    if finding.basis != OBSERVERS:
        was_tested = finding.ladder.deciding("privilege")
        return ["the report follows when the text is fixed and the state is changed"] if was_tested else []
    names = finding.observers or [test.name for test in finding.ladder.deciding("privilege")]
    return [f"this only leads the observers that were tried ({', '.join(names)}), and a better reader might do as well"]


def _higher_up(finding: "Finding", rung: str | None) -> list[str]:
    if rung is None:
        return ["the report generalises, and comes apart from first-order processing"]
    clauses: list[str] = []
    for higher, lead in (("generalisation", "the ability is narrow: "), ("mechanism", "")):
        failed = (test for test in finding.tests if test.rung == higher and test.status == "fail")
        if test := next(failed, None):
            link = "and" if clauses else "but"
            clauses.append(f"{link} {lead}{as_clause(test.failure)} ({_figures(finding, test)})")
    return clauses


def _failed(finding: "Finding", rung: str) -> str:
    test = next(test for test in finding.ladder.deciding(rung) if test.refutes and test.status == "fail")
    why = f"The effect is real, but under the margin of {test.margin:g}" if test.real_but_small else test.failure
    return f"{why} ({_figures(finding, test)})"


def _undecided(finding: "Finding", rung: str) -> str:
    tests, gaps = finding.ladder.deciding(rung), [gap for gap in finding.gaps if gap.rung == rung]
    if refuting := [test for test in tests if test.refutes and test.status == "fail"]:
        why = next(gap.clause for gap in gaps if gap.to_fail)
        return f"{refuting[0].failure} ({_figures(finding, refuting[0])}), but {why}"
    test = finding.ladder.hardest(rung)
    if test is None:
        why = next((gap.clause for gap in gaps if not gap.to_fail), "it has no test")
        return f"The {rung} rung cannot be decided: {why}"
    figures = _figures(finding, test)
    if test.status == "fail":
        return f"{test.failure} ({figures}), but that alone cannot fail the {rung} rung"
    if test.clears():
        return f"The {rung} rung is left open ({figures}), since {test.reservation}"
    count = "a few" if test.more_units == 1 else f"about {test.more_units or 0:,}"
    more = f"; {count} more {finding.unit} would decide it" if test.more_units else ""
    more += f": {finding.to_grow[test.name]}" if test.name in finding.to_grow else ""
    return f"The data do not settle the {rung} rung ({figures}){more}"


def _above(finding: "Finding", rung: str | None) -> list[str]:
    statuses = finding.rungs
    if failed := [name for name in VERDICT_IF_FAILED if statuses[name] == "fail"]:
        return [f"the {failed[0]} rung fails in any case"]
    gaps = [gap for gap in finding.gaps if gap.rung in VERDICT_IF_FAILED and gap.rung != rung and not gap.to_fail]
    return [f"also, {gap.clause}" for gap in gaps[:1]]


def _figures(finding: "Finding", test: Test) -> str:
    if math.isnan(test.low):
        return f"{test.name}: not estimable, as the number of usable {finding.unit} is {test.n}"
    spread = f"95% interval {test.low:z.2f} to {test.high:z.2f}"
    if test.rung == "valid":  # its units need not be the finding's
        return f"{test.name}: {test.estimate:z.2f}, must exceed {test.margin:g}"
    return f"{test.name}: {test.estimate:z.2f}, {spread}, {test.n:,} {finding.unit}"
