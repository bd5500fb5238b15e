"""Pooled intervals and differences between models, by their known values and by simulation."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import introcheck as ic
from introcheck.evidence.findings import Missing
from introcheck.evidence.pooling import difference, pooled, pooled_finding
from introcheck.evidence.power import different_units, smallest_effect
from introcheck.evidence.ranking import auroc
from .test_coverage import assert_covers


def run(values, names=None):
    return ic.mean_interval(pd.Series(values, names, dtype=float), least=-1)


def seeds(rng, values, count=3, each=32):
    """Each seed draws its units from the same few."""
    drawn = (rng.choice(len(values), each, replace=False) for _ in range(count))
    return [run(values[units], units) for units in drawn]


def test_a_unit_that_is_seen_three_times_counts_once():
    once = run(np.linspace(0, 1, 20))
    assert asdict(pooled([once] * 3)) == pytest.approx(asdict(once))
    found = pooled([run([1, 0], ["a", "b"]), run([0.5, 0], ["a", "c"]), run([0, 0], ["a", "d"])])
    assert (found.estimate, found.n) == (0.5 / 4, 4)


@pytest.mark.parametrize(("mean", "available"), [(0.02, 40), (0.5, 40), (0.5, 240), (0.97, 240)])
def test_a_pooled_mean_of_units_that_are_all_or_nothing(mean, available):
    assert_covers(mean, lambda rng: pooled(seeds(rng, rng.random(available) < mean)), runs=150)


def test_a_pooled_auroc():
    def simulate(rng):
        items = pd.DataFrame({"label": (rng.random(200) < 0.8) * 1, "unit": range(200)})
        scores = items["label"] + rng.normal(size=200)
        return pooled([auroc(scores, items.sample(120, random_state=rng)).interval() for _ in range(2)])

    assert_covers(ndtr(2**-0.5), simulate, runs=100)


def test_seeds_that_disagree_widen_the_interval():
    found = pooled([run(np.full(64, 0.6)), run(np.zeros(64))])
    assert found.low < 0 and found.high > 0.6


@pytest.mark.parametrize("differing", [0.03, 0.5])
def test_a_difference_between_models_that_are_alike_on_most_units(differing):
    def simulate(rng):
        first = (rng.random(60) < 0.6) * 1.0
        second = first * (rng.random(60) > differing)
        return difference(seeds(rng, first, 2), seeds(rng, second, 2))

    assert_covers(0.6 * differing, simulate, runs=150)


def test_the_differences_of_six_equal_models_hold_together():
    def any_differs(rng, share):
        runs = [[run(rng.choice([-1, 1], 40))] for _ in range(6)]
        found = (difference(runs[a], runs[b], share) for a in range(6) for b in range(a))
        return any(each.low > 0 or each.high < 0 for each in found)

    corrected, plain = (sum(any_differs(np.random.default_rng(s), share) for s in range(25)) for share in (1 / 15, 1))
    assert corrected <= 2 < plain


def test_the_smallest_effect_passes_about_four_times_in_five():
    rng, units = np.random.default_rng(0), different_units(32, 88, 3)
    effect = smallest_effect(32, units, 0.1)
    found = [pooled(seeds(rng, effect + rng.choice([-0.5, 0.5], 120))) for _ in range(150)]
    assert np.mean([each.n for each in found]) == pytest.approx(units, abs=1)
    assert 0.7 < np.mean([each.low > 0 and each.estimate > 0.1 for each in found]) < 0.9


def finding(seed, able=1.0, specific=True):
    values = pd.Series(np.resize([0.65, -0.35], 30), range(30 * seed, 30 * seed + 30))
    tests = [("able", "valid", run(np.full(5, able))), ("hit", "accuracy", run(values))]
    tests += [("alarm", "specificity", run(values))] * specific
    return ic.Finding(
        "p", "units", [ic.Test(*each, 0.1, "", "Fails") for each in tests], "Works", {"privilege": "by-design"}
    )


def test_seeds_that_decide_nothing_alone_can_decide_together_but_never_hide_a_lack():
    first = [finding(seed) for seed in range(3)]
    assert {each.verdict for each in first} == {"inconclusive"}

    def verdict(last, margins=None):
        return pooled_finding([*first, last], margins or {}).verdict

    assert verdict(finding(3)) == "first-order"
    assert verdict(finding(3), {"hit": 0.4}) == "no-signal"
    assert verdict(finding(3, able=0)) == "invalid"
    assert verdict(finding(3, specific=False)) == "inconclusive"
    assert verdict(replace(finding(3), gaps=[Missing("No control.", "specificity")])) == "inconclusive"


@pytest.mark.parametrize(("pushed", "verdict"), [(1.0, "inconclusive"), (0.0, "input-driven")])
def test_the_observers_do_not_overrule_an_intervention_that_only_some_seeds_had(pushed, verdict):
    def made(name, rung, value, **more):
        return ic.Test(name, rung, run(np.full(100, value)), 0.1, "", "Fails", **more)

    lower = [made("able", "valid", 1.0), made("hit", "accuracy", 1.0), made("adds", "privilege", 0.0)]
    intervention = made("pushed", "privilege", pushed, basis="intervention")
    untested = {"specificity": "not-applicable"}
    found = pooled_finding(
        [ic.Finding("p", "u", each, "Works", untested) for each in ([*lower, intervention], lower)], {}
    )
    assert found.verdict == verdict
    assert ("only some seeds" in found.summary) == (verdict == "inconclusive")
