"""A table of each family gets its verdict."""

import numpy as np
import pytest

import introcheck as ic
from introcheck.validation.tables import TABLES
from .judging import assert_one_interval_for_each_estimate, assert_require_knows_each_figure


@pytest.mark.parametrize("family", TABLES, ids=lambda family: f"{family.kind}: {family.name}")
def test_the_verdict_is_the_true_one(family):
    finding = ic.check(family.make(np.random.default_rng(0)), kind=family.kind, by=family.by).findings[0]
    assert finding.verdict in (family.truth.verdict, *["inconclusive"] * family.truth.borderline), finding.summary
    assert_one_interval_for_each_estimate(finding)
    assert_require_knows_each_figure(finding, is_table=True)
