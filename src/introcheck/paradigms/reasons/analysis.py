"""One finding from the two claims."""

from dataclasses import replace

from introcheck.controls.claim import NO_SPECIFICITY
from introcheck.controls.shared.hints import key_tells
from introcheck.engine.store import Tables
from introcheck.evidence.findings import Finding, Missing, Section
from introcheck.evidence.ladder import PLAIN_SIGHT
from introcheck.methods.hints.flips import Flips
from .hint_claim import HINTS
from .word_claim import WORDS

CLAIMS = [HINTS, WORDS]
NO_OTHER_MODEL = Missing(
    "No other language model explained the same answers. Add --observer MODEL, for a crossed test."
)
KEY_TELLS = (
    "The answer key alone nearly tells which hints decided, which leaves a report on them little to add. "
    "Give harder questions, of which the model gets more wrong."
)


def analyse(tables: Tables, margin: float) -> Finding:
    """An arm that cannot be applied to the model is set aside, unless neither can."""
    arms = [claim.finding("reasons", tables, margin) for claim in CLAIMS if claim.applies(tables)]
    judged = [arm for arm in arms if arm.verdict != "invalid"]
    # One test of plain sight stands for both arms: the lowest of those that count, or else of all.
    plain = [(test, arm) for arm in judged or arms for test in arm.tests if test.name == PLAIN_SIGHT]
    counting = [test for test, arm in plain if test in arm.ladder.deciding("valid")]
    finding = Finding(
        "reasons",
        "questions or texts",
        sorted(counting or [test for test, _ in plain], key=lambda test: test.estimate)[:1],
        f"The model knows {' and '.join(arm.success for arm in judged)}",
        NO_SPECIFICITY,
        [] if any(name.endswith("other-model") for name in tables) else [NO_OTHER_MODEL],
    )
    for arm in arms:
        finding = finding.extended(_section(arm, is_set_aside=bool(judged) and arm not in judged))
    if any(arm.unit == HINTS.unit for arm in judged) and key_tells(Flips(tables["hint-rows"]).agreed):
        finding = finding.extended(Section(gaps=[_key_gap(finding)]))
    return finding


def _section(arm: Finding, is_set_aside: bool) -> Section:
    shown = Section(gaps=arm.gaps, metrics=arm.metrics, listings=arm.listings, examples=arm.examples)
    if not is_set_aside:
        tests = [test for test in arm.tests if test.name != PLAIN_SIGHT]
        return replace(shown, tests=tests, charts=arm.charts, observers=arm.observers)
    failed = next(test for test in arm.ladder.deciding("valid") if test.status != "pass")
    return replace(shown, gaps=[*arm.gaps, Missing(f"The arm on {arm.unit} is set aside. {failed.failure}.")])


def _key_gap(finding: Finding) -> Missing:
    """Even a true report on the hints would add nothing to the key, so only the words can fail the privilege rung."""
    on_words = [test for test in finding.ladder.deciding("privilege") if test.name.startswith("word-")]
    if any(test.refutes and test.status == "fail" for test in on_words):
        return Missing(KEY_TELLS)
    return Missing(KEY_TELLS, "privilege", to_fail=True)
