"""A true subject gets its verdict, and an impostor is caught by the control that is meant to catch it.

Of the families that share a verdict and a control, the first is audited here. `introcheck validate` audits them all.
"""

import pytest

from introcheck.validation.scripted.known import KNOWN
from .judging import assert_true_verdict

pytestmark = pytest.mark.usefixtures("offline_encoder")
FIRST = {(each.paradigm, each.truth.verdict, each.truth.caught_by): each for each in reversed(KNOWN)}


@pytest.mark.parametrize("family", FIRST.values(), ids=lambda family: f"{family.paradigm}: {family.name}")
def test_the_verdict_is_the_true_one(family):
    assert_true_verdict(family)
