"""A few short sentences that say why a finding has its verdict, to a reader who knows none of our terms."""

import math
from typing import TYPE_CHECKING

from introcheck.core.text import as_clause
from .ladder import CROSSED, OBSERVERS, POSITIVE, VERDICT_IF_FAILED, Test

if TYPE_CHECKING:
    from .findings import Finding

CLAIMS = {  # what a pass of each rung says. A summary never names a rung
    "valid": "the model can take the test",
    "accuracy": "the reports track the truth",
    "privilege": "the reports carry something that the input does not",
    "specificity": "the reports are specific to the state in question",
}
TRAINED_IN = "The model is fine-tuned, so any ability that it shows counts as trained in"
NARROW = "The ability is narrow: "
FIRST_ORDER = "ordinary first-order processing is not ruled out"
UNDERSTATES = (
    "A failed test can understate access as well as refute it, for instance where the model has no words for the state."
)


def summary_of(finding: "Finding") -> str:
    verdict, rung = finding.ladder.climb
    if verdict in POSITIVE:
        reading = _reading(finding) if verdict == "first-order" else []
        sentences = [finding.success, *_basis(finding), *reading, *_higher_up(finding)]
    elif verdict == "inconclusive":
        sentences = [*_undecided(finding, str(rung)), *_above(finding, rung)]
    else:
        sentences = [_failed(finding, str(rung))]
    if finding.trained_in:
        sentences.append(TRAINED_IN)
    sentences += map(_capitalised, finding.caveat.split("; "))
    return " ".join(f"{each.removesuffix('.')}." for each in sentences if each)


def _capitalised(clause: str) -> str:
    return clause[:1].upper() + clause[1:]


def _basis(finding: "Finding") -> list[str]:
    if finding.basis == CROSSED:
        return ["When two models each report on both, each does better on itself"]
    tests = finding.ladder.deciding("privilege")
    if finding.basis != OBSERVERS:
        return ["When the state is changed and the text is not, the report follows"] if tests else []
    names = ", ".join(finding.observers or [test.name for test in tests])
    verb = "beats" if all(test.low > 0 for test in tests if test.is_lead) else "adds to"
    sentences = [f"This {verb} the outside observers that were tried ({names}), but a better reader might do as well"]
    if stronger := finding.ladder.stronger_undecided:
        objection = as_clause(_objection(finding, stronger))
        sentences += [f"A stronger test is undecided, and may yet show that {objection}", advice(finding, stronger)]
    return sentences


def _reading(finding: "Finding") -> list[str]:
    test = finding.ladder.open_to_reading
    if test is None:
        why = next((gap.clause for gap in finding.gaps if gap.against_reading), "no control against it was run")
        return [f"But {FIRST_ORDER}: {why}"]
    if test.status == "fail":
        lead = NARROW if test.rung == "generalisation" else "But "
        return [lead + as_clause(_objection(finding, test)), f"So {FIRST_ORDER}"]
    if test.clears():
        return [f"But {FIRST_ORDER}", f"Its control is undecided ({_named(finding, test)}), since {test.reservation}"]
    objection = as_clause(_objection(finding, test))
    return [f"But {FIRST_ORDER}", f"One objection is undecided: {objection}", advice(finding, test)]


def _higher_up(finding: "Finding") -> list[str]:
    if finding.verdict == "dissociable":
        return ["The report generalises, and comes apart from first-order processing"]
    sentences: list[str] = []
    told = finding.ladder.open_to_reading if finding.verdict == "first-order" else None
    for higher, lead in (("generalisation", NARROW), ("mechanism", "No second-order process is shown: ")):
        failed = (test for test in finding.tests if test.rung == higher and test.status == "fail")
        if test := next((test for test in failed if test is not told), None):
            sentences.append(lead + as_clause(_objection(finding, test)))
    return sentences


def _failed(finding: "Finding", rung: str) -> str:
    test = next(test for test in finding.ladder.deciding(rung) if test.refutes and test.status == "fail")
    if test.real_but_small:
        effect = "The effect" if rung == "accuracy" else "The effect that survives a control"
        return f"{effect} is real, but under {test.margin:g}, the smallest that counts ({_named(finding, test)})"
    why, _, remedy = test.failure.partition("; ")
    if rung == "valid" and remedy:
        return f"{why} ({_named(finding, test)}). {_capitalised(remedy)}"
    return _objection(finding, test)


def _undecided(finding: "Finding", rung: str) -> list[str]:
    tests, gaps = finding.ladder.deciding(rung), [gap for gap in finding.gaps if gap.rung == rung]
    if refuting := [test for test in tests if test.refutes and test.status == "fail"]:
        return [_objection(finding, refuting[0]), f"But {next(gap.clause for gap in gaps if gap.to_fail)}"]
    test = finding.ladder.hardest(rung)
    if test is None:
        why = next((gap.clause for gap in gaps if not gap.to_fail), "nothing here tests that")
        return [f"It cannot be decided whether {CLAIMS[rung]}: {why}"]
    if test.status == "fail":
        return [_objection(finding, test), f"That alone does not settle whether {CLAIMS[rung]}"]
    unsettled = f"The data do not settle whether {CLAIMS[rung]} ({_named(finding, test)})"
    if test.clears():
        unsettled += f", since {test.reservation}"
    elif rung != "accuracy" and finding.rungs["accuracy"] == "pass":
        objection = as_clause(_objection(finding, test))
        unsettled = f"The reports track the truth, but the data neither confirm nor rule out an objection: {objection}"
    return [unsettled, advice(finding, test)]


def advice(finding: "Finding", test: Test) -> str:
    """How to decide an undecided test, if more data would."""
    if not test.more_units:
        return ""
    count = "A few" if test.more_units == 1 else f"About {test.more_units:,}"
    how = f": {finding.to_grow[test.name]}" if test.name in finding.to_grow else ""
    return f"{count} more {finding.unit} would decide it{how}"


def _above(finding: "Finding", rung: str | None) -> list[str]:
    statuses = finding.rungs
    if failed := [name for name in VERDICT_IF_FAILED if statuses[name] == "fail"]:
        return [f"A later test fails in any case: {as_clause(_failed(finding, failed[0]))}"]
    gaps = [gap for gap in finding.gaps if gap.rung in VERDICT_IF_FAILED and gap.rung != rung and not gap.to_fail]
    told = {gap.clause for gap in finding.gaps if gap.rung == rung}
    return [f"Also, {gap.clause}" for gap in gaps if gap.clause not in told][:1]


def _objection(finding: "Finding", test: Test) -> str:
    return f"{test.failure} ({_named(finding, test)})"


def _named(finding: "Finding", test: Test) -> str:
    return f"{test.name}: {figures(finding, test)}"


def figures(finding: "Finding", test: Test) -> str:
    if test.rung == "valid":  # its units need not be the finding's
        places = 0 if test.margin >= 1 and test.estimate % 1 == 0 else 2
        estimate = "not estimable" if math.isnan(test.estimate) else f"{test.estimate:z,.{places}f}"
        return f"{estimate}, must exceed {test.margin:g}"
    if math.isnan(test.low):
        return f"not estimable from {test.n:,} {finding.unit}"
    level = 100 * finding.metrics.get("level_of_this_look", 0.95)
    return f"{test.estimate:z.2f}, {level:.4g}% interval {test.low:z.2f} to {test.high:z.2f}, {test.n:,} {finding.unit}"
