"""Each unit's value is its influence on the estimate, as worked out here by other means."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import balanced_accuracy_score

from introcheck.evidence.correlation import correlation
from introcheck.evidence.intervals import balanced_mean, bounded_mean
from introcheck.evidence.ranking import auroc


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    label = (rng.random(200) < 0.3).astype(int)
    return pd.DataFrame({"label": label, "score": label + rng.normal(size=200), "unit": [f"u{n}" for n in range(200)]})


def jackknife(rows, statistic):
    left_out = pd.Series({unit: statistic(rows[rows["unit"] != unit]) for unit in rows["unit"]})
    return statistic(rows) + (len(rows) - 1) * (left_out.mean() - left_out)


def test_those_of_a_correlation_are_the_jackknifes(rows):
    found = correlation(rows["label"], rows["score"], rows["unit"]).units
    expected = jackknife(rows, lambda some: stats.pearsonr(some["label"], some["score"]).statistic)
    assert found.to_dict() == pytest.approx(expected.to_dict())


def test_those_of_a_balanced_accuracy_are_near_the_jackknifes(rows):
    found = balanced_mean((rows["score"] > 0.5) == rows["label"], rows["label"], rows["unit"]).units
    expected = jackknife(rows, lambda some: balanced_accuracy_score(some["label"], some["score"] > 0.5))
    assert found.to_dict() == pytest.approx(expected.to_dict(), abs=0.03)


def test_those_of_an_auroc_are_near_the_jackknifes(rows):
    def by_ranks(some):
        high, low = (some.loc[some["label"] == label, "score"] for label in (1, 0))
        return stats.mannwhitneyu(high, low).statistic / len(high) / len(low)

    assert auroc(rows["score"], rows).units.to_dict() == pytest.approx(jackknife(rows, by_ranks).to_dict(), abs=0.05)


def test_those_of_two_independent_arms_give_welchs_standard_error(rows):
    first, second = rows["score"][:50].clip(0, 1), rows["score"][50:].clip(0, 1)
    units = (bounded_mean(first) - bounded_mean(second)).units
    assert units.mean() == pytest.approx(first.mean() - second.mean())
    assert units.sem() == pytest.approx(np.hypot(first.sem(), second.sem()), rel=0.02)
