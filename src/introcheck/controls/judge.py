"""The one place where controls become tests, so that no paradigm can forget a rule of evidence."""

from dataclasses import replace

from introcheck.evidence.answers import worst_case_bound
from introcheck.evidence.findings import Missing, Section
from introcheck.evidence.intervals import Mean
from introcheck.evidence.ladder import OBSERVERS, VERDICT_IF_FAILED, Test
from introcheck.methods.prompts import fill
from .kinds import Caveat, Control, Declared, Estimate, Evidence, NotRun, Part, Together, controls_of, parts_of
from .validity import Readable


def judged(declared: Declared, evidence: Evidence) -> Section:
    """The tests, and what is missing."""
    answers = (each.estimate for each in controls_of(declared) if isinstance(each.estimate, Readable))
    uneven = max((each.uneven(evidence) for each in answers), default=0.0)
    sections = []
    for part in parts_of(declared):
        sections.append(_judged(part, evidence, uneven))
        evidence.tests |= {test.name: test for test in sections[-1].tests}
    return Section.joined(sections)


def _judged(part: Part, evidence: Evidence, uneven: float) -> Section:
    if isinstance(part, Caveat):
        gap = Missing(part.text, part.rung, part.to_fail, part.against_reading)
        return Section(gaps=[gap] if part.when(evidence) else [])
    if isinstance(part, Together):
        both = Section.joined([_judged(each, evidence, uneven) for each in (part.first, part.second)])
        return replace(both, tests=part.rule(*both.tests)) if len(both.tests) == 2 else both
    try:
        found = part.estimate(evidence) if all(each.is_met(evidence) for each in part.needs) else None
    except NotRun as reason:
        return Section(gaps=[_missing(part, str(reason))])
    if found is None:
        return Section()
    if not isinstance(found, Estimate):
        found = Estimate(found.interval() if isinstance(found, Mean) else found)
    return replace(found.beside, tests=[_test(part, found, evidence.margin, uneven)])


def _missing(control: Control, reason: str) -> Missing:
    """A rung cannot pass without its controls, and no model is denied a signal by a test that may be invalid.

    Without an intervention, a crossed test or a control against ordinary reading, the verdict is only a weaker one.
    """
    if control.rung == "valid":
        return Missing(reason, "accuracy", to_fail=True)
    if control.against_reading:
        return Missing(reason, against_reading=True)
    return Missing(reason, control.rung if control.required and control.basis == OBSERVERS else None)


def _test(control: Control, found: Estimate, margin: float, uneven: float) -> Test:
    thresholds = (found.threshold, control.threshold, margin * control.share_of_margin)
    measures, failure = (
        fill(text, which=found.which) if found.which else text for text in (control.measures, control.failure)
    )
    may_stay_open = control.against_reading and control.rung in VERDICT_IF_FAILED  # the verdict is then first-order
    return Test(
        control.name,
        control.rung,
        found.interval,
        next(each for each in thresholds if each is not None),
        measures,
        failure,
        basis=control.basis,
        required=control.required and found.required and not may_stay_open,
        against_reading=control.against_reading,
        refutes=found.refutes,
        doubt=found.doubt,
        worst_case=worst_case_bound(found.interval.estimate, uneven) if found.worst_case is None else found.worst_case,
        settled=control.settled,
    )
