"""Wrong verdicts that are known. When one is put right, its family moves in among the others."""

import pytest

import introcheck as ic
from introcheck.validation.scripted.families.unsolved import UNSOLVED


@pytest.mark.xfail(strict=True, raises=AssertionError)
@pytest.mark.parametrize("family", UNSOLVED, ids=lambda family: f"{family.paradigm}: {family.name}")
def test_the_verdict_is_not_wrong(family):
    (finding,) = ic.audit(family.subject, family.paradigm, config={family.paradigm: family.settings}).findings
    score = family.truth.score(finding)
    assert not score["through"] and not score["denied"]
