"""A finding in plain words, for a reader who has never used introcheck."""

from dataclasses import dataclass

from introcheck.evidence.findings import Finding
from introcheck.evidence.ladder import NEGATIVE, PLAIN_SIGHT, POSITIVE, Test
from introcheck.evidence.summary import UNDERSTATES, advice, figures
from .about import About

MEANINGS = {
    "invalid": "The test could not be applied to this model. That says nothing of its nature.",
    "no-signal": "The reports do not track the truth in this test.",
    "input-driven": "The input explains the reports, so they show no privileged access.",
    "nonspecific": "The reports are explained by priming, any oddity, damage or a bias to one answer.",
    "inconclusive": "The question is still open. It needs more data, a missing control or a stronger kind of test.",
    "beats-observers": "The reports add to some readers of the input. That does not prove privileged access.",
    "first-order": "The reports depend on the model's state, as all its answers do. Nothing second-order is shown.",
    "privileged": "The reports follow the model's state, not just what it reads. That is not yet introspection.",
    "dissociable": "The reports show privileged access, generalise, and come apart from first-order processing.",
}
RUNGS = {
    "valid": "Can it do the task?",
    "accuracy": "Are its reports right?",
    "privilege": "More than the input gives away?",
    "specificity": "Not just oddity, damage or bias?",
    "generalisation": "On new kinds of case?",
    "mechanism": "By a second-order process?",
}
CAUTIONS = {
    "invalid": "It is no evidence for or against the model's access to its own state.",
    "inconclusive": "It is no evidence that the model lacks the ability, nor yet that it has it.",
}
REWORD = "`introcheck list --prompts {}` prints the prompts, and `--data prompts=FILE` takes them back"


@dataclass(frozen=True)
class Explained:
    summary: str  # less what `next` says
    tests: dict[str, str]  # those that the summary rests on, each in a sentence
    deciding: str  # the name of the last of them
    caution: str
    next: str


def explained(finding: Finding, about: About) -> Explained:
    verdict, stop = finding.ladder.climb
    last, headline = deciding_test(finding), None if stop == "valid" else finding.headline
    tests = {test.name: _in_words(test, finding) for test in (headline, last) if test}
    caution = UNDERSTATES if verdict in NEGATIVE else CAUTIONS.get(verdict, about.caution)
    step = _next(finding, about, last)
    return Explained(finding.summary.replace(f" {step}", ""), tests, last.name if last else "", caution, step)


def deciding_test(finding: Finding) -> Test | None:
    """As the summary picks it."""
    verdict, stop = finding.ladder.climb
    if verdict == "first-order" and finding.ladder.open_to_reading:
        return finding.ladder.open_to_reading
    rung = "privilege" if verdict in POSITIVE else str(stop)
    tests = finding.ladder.deciding(rung)
    if verdict in POSITIVE and (passed := [test for test in tests if test.status == "pass"]):
        return passed[0]  # a report may add to the observers, though it trails one
    refuting = [test for test in tests if test.refutes and test.status == "fail"]
    if refuting:
        return refuting[0]
    if undecided := finding.ladder.hardest(rung):
        return undecided
    return None if stop == "valid" else finding.headline


def _in_words(test: Test, finding: Finding) -> str:
    """What it measures, with the figures unless the summary has them."""
    told = figures(finding, test)
    parts = [test.measures, *([] if f"{test.name}: {told}" in finding.summary else [f"It is {told}"])]
    if test.rung != "valid":
        is_passed = test.status == "pass"
        parts.append("It passes" if is_passed else f"A pass needs over {test.margin:g}, and an interval above zero")
    return ". ".join(parts) + "."


def _next(finding: Finding, about: About, test: Test | None) -> str:
    verdict, stop = finding.ladder.climb
    gaps = [gap.text for gap in finding.gaps if gap.rung == stop or (gap.rung and verdict == "beats-observers")]
    if verdict in ("inconclusive", "first-order") and test and test.more_units:
        return f"{advice(finding, test)}."
    if verdict == "beats-observers" and (stronger := finding.ladder.stronger_undecided) and stronger.more_units:
        return f"{advice(finding, stronger)}."
    if gaps and verdict in ("inconclusive", "beats-observers"):
        return gaps[0]
    if verdict == "first-order" and (lacking := [gap.text for gap in finding.gaps if gap.against_reading]):
        return lacking[0]
    if about.is_table or not about.cited:
        return f"Repeat the trials with other {finding.unit}, another wording, and any control that was not run."
    reword = REWORD.format(finding.paradigm)
    if verdict == "invalid" and test and test.name not in (PLAIN_SIGHT, "answers"):
        return "Read the trials, to see what went wrong. Other settings or a larger model may mend it."
    if verdict == "invalid":
        return f"Try a larger model, or a wording that this one can follow: {reword}."
    if verdict in POSITIVE:
        return f"See whether it holds with another `--seed`, in a new `--out`, and under other wordings: {reword}."
    return f"See whether it holds for a larger model, and under other wordings: {reword}."
