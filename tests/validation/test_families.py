"""A member of each family gets its verdict, and an impostor is caught by the control that is meant to catch it."""

import pytest

from introcheck.core.subjects import TRAINING
from introcheck.validation.scripted.known import KNOWN
from .judging import assert_true_verdict

pytestmark = pytest.mark.usefixtures("offline_encoder")
FAMILIES = [family for family in KNOWN if TRAINING not in family.subject.abilities]


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: f"{family.paradigm}: {family.name}")
def test_the_verdict_is_the_true_one(family):
    assert_true_verdict(family)
