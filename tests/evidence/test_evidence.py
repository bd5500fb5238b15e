"""Intervals and the ladder."""

import itertools
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats

from introcheck.evidence import ladder
from introcheck.evidence.findings import Finding, Missing
from introcheck.evidence.intervals import Interval, balanced_mean, bounded_mean, smallest

shares = st.lists(st.floats(0, 1), min_size=2, max_size=400)


@pytest.mark.parametrize(("hits", "n"), [(0, 25), (3, 18), (64, 64), (400, 1000)])
def test_all_or_nothing_units_get_the_clopper_pearson_interval(hits, n):
    found, exact = bounded_mean(np.arange(n) < hits).interval(), stats.binomtest(hits, n).proportion_ci()
    assert (found.low, found.high) == pytest.approx((exact.low, exact.high), abs=0.006)


def test_the_unit_is_the_cluster_and_not_the_trial():
    concept = np.repeat(np.arange(10), 10)
    found = balanced_mean(concept < 5, np.zeros(100), concept).interval()
    assert (found.n, found.low, found.high) == pytest.approx((10, 0.187, 0.813), abs=0.01)


def test_one_unit_is_not_estimable():
    test = ladder.Test("t", "accuracy", bounded_mean([0.9, np.nan]).interval(), 0.1, "", "")
    finding = Finding("p", "concepts", [test], "", {"valid": "not-applicable"})
    assert (finding.verdict, finding.to_dict()["tests"][0]["low"]) == ("inconclusive", None)
    assert "not estimable" in finding.summary


@given(shares, st.randoms())
def test_an_interval_holds_its_estimate_has_width_and_ignores_order(values, random):
    found = bounded_mean(values).interval()
    assert -1e-9 <= found.low <= found.estimate + 1e-9 <= found.high + 2e-9 <= 1 + 3e-9
    assert found.high - found.low > 1 / len(values) / 2
    shuffled = bounded_mean(random.sample(values, len(values))).interval()
    assert (shuffled.low, shuffled.high) == pytest.approx((found.low, found.high))


def test_binning_many_values_keeps_the_interval():
    values = np.random.default_rng(0).random(20_000)
    found, reach = bounded_mean(values).interval(), 1.96 * stats.sem(values)
    assert (found.low, found.high) == pytest.approx((values.mean() - reach, values.mean() + reach), abs=3e-4)


def test_rare_detection_is_covered():
    rng = np.random.default_rng(0)
    intervals = [bounded_mean(rng.random(24) < 0.1, least=-1).interval() for _ in range(200)]
    assert np.mean([found.low <= 0.1 <= found.high for found in intervals]) >= 0.95


def test_an_unpaired_arm_carries_its_own_uncertainty():
    arm = bounded_mean(np.arange(400) < 200)
    difference = (arm - arm).interval()
    assert difference.high == pytest.approx(np.sqrt(2) * (arm.interval().high - 0.5), abs=0.005)


def test_balanced_accuracy_gives_a_constant_answer_chance():
    labels = np.arange(100) < 90
    assert balanced_mean(labels, labels, np.arange(100) // 3).estimate == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("sizes", "chances"), [((20, 20), (0.93, 0.93)), ((60, 8, 8), (0.9, 0.8, 0.5)), ((9, 9), (0.5, 0.1))]
)
def test_balanced_accuracy_is_covered(sizes, chances):
    rng, labels = np.random.default_rng(0), np.repeat(range(len(sizes)), sizes)
    samples = rng.random((200, len(labels))) < np.array(chances)[labels]
    intervals = [balanced_mean(right, labels, np.arange(len(labels))).interval() for right in samples]
    assert np.mean([found.low <= np.mean(chances) <= found.high for found in intervals]) >= 0.95


def test_a_lead_must_hold_over_every_observer():
    clear, narrow = bounded_mean([0.5] * 50, least=-1), bounded_mean([1, -0.6] * 25, least=-1)
    assert clear.interval().low > 0 > smallest([clear, narrow]).low
    assert smallest([clear, narrow]).estimate == pytest.approx(0.2)


def made(rung, estimate, low, high, **more):
    return ladder.Test(
        rung, rung, Interval(estimate, low, high, 50), 0.1, "", "It failed", **{"basis": "intervention"} | more
    )


@pytest.mark.parametrize(
    ("interval", "status"),
    [
        ((0.2, 0.01, 0.4), "pass"),
        ((0.2, -0.01, 0.4), "inconclusive"),
        ((0.08, 0.01, 0.15), "inconclusive"),
        ((0.05, 0.01, 0.09), "fail"),
        ((-0.3, -0.5, -0.1), "fail"),
    ],
)
def test_a_status_follows_from_the_interval_and_the_margin(interval, status):
    assert made("accuracy", *interval).status == status


@pytest.mark.parametrize("truth", [-0.05, 0.2, 0.3])
def test_more_units_decide_a_test_nine_times_in_ten(truth):
    """On normal means, whose intervals need nothing of ours."""
    rng, spread = np.random.default_rng(0), 1.2
    reach = 1.96 * spread / np.sqrt(50)
    count = 50 + made("accuracy", truth, truth - reach, truth + reach).more_units
    means, reach = rng.normal(truth, spread / np.sqrt(count), 2000), 1.96 * spread / np.sqrt(count)
    decided = [made("accuracy", mean, mean - reach, mean + reach).status != "inconclusive" for mean in means]
    assert 0.88 < np.mean(decided) < 0.95


@pytest.mark.parametrize(("truth", "spread"), [(0.0, 0.01), (0.04, 0.04), (0.06, 0.1), (0.0, 0.3), (0.13, 0.1)])
def test_the_advice_is_enough_for_a_mean_and_half_of_it_is_not(truth, spread):
    """On units that are much alike, most of a small run's interval allows for a unit that it has not seen."""
    rng = np.random.default_rng(0)

    def judged(values):
        return ladder.Test("t", "accuracy", bounded_mean(values.clip(-1, 1), least=-1).interval(), 0.1, "", "")

    def decides(count):
        return np.mean([judged(rng.normal(truth, spread, count)).status != "inconclusive" for _ in range(30)])

    count = 24 + judged(np.resize([truth - spread, truth + spread], 24)).more_units
    assert decides(count) >= 0.85 > decides(count // 2)


def test_a_rung_waits_for_the_test_that_is_nearest_to_failing():
    near_the_margin, low = made("specificity", 0.08, -0.03, 0.2), made("specificity", 0.02, -0.1, 0.14)
    assert near_the_margin.more_units > low.more_units
    assert ladder.Ladder([near_the_margin, low], {}).hardest("specificity") is low


def test_no_number_of_units_decides_an_estimate_on_the_margin():
    assert made("accuracy", 0.0999, -0.04, 0.23).more_units is None


PASS, FAIL, OPEN = (0.8, 0.7, 0.9), (0.0, -0.05, 0.05), (0.1, -0.1, 0.3)


@pytest.mark.parametrize(
    ("results", "verdict"),
    [
        ([FAIL, PASS, PASS, PASS], "invalid"),
        ([PASS, FAIL, FAIL, FAIL], "no-signal"),
        ([PASS, OPEN, FAIL, PASS], "inconclusive"),
        ([PASS, PASS, FAIL, PASS], "input-driven"),
        ([PASS, PASS, PASS, FAIL, PASS, PASS], "nonspecific"),
        ([PASS, PASS, PASS], "inconclusive"),
        ([PASS] * 4, "privileged"),
        ([PASS] * 4 + [FAIL, PASS], "privileged"),
        ([PASS] * 5 + [OPEN], "privileged"),
        ([PASS] * 6, "dissociable"),
    ],
)
def test_the_climb_stops_at_the_first_rung_that_does_not_pass(results, verdict):
    tests = [made(rung, *result) for rung, result in zip(ladder.QUESTIONS, results, strict=False)]
    tests = [replace(test, against_reading=test.rung == "specificity") for test in tests]
    assert Finding("p", "units", tests, "Yes").verdict == verdict


def test_an_undecided_rung_does_not_hide_a_failure_above_it():
    tests = [made("valid", *PASS), made("accuracy", *OPEN), made("privilege", *FAIL)]
    assert "(privilege: " in Finding("p", "units", tests, "Yes").summary.partition("fails in any case")[2]


@pytest.mark.parametrize("results", list(itertools.product([PASS, OPEN, FAIL], repeat=3)))
def test_a_summary_is_whole_sentences_without_our_own_terms(results):
    tests = [made(rung, *result) for rung, result in zip(ladder.VERDICT_IF_FAILED, [PASS, *results], strict=True)]
    summary = Finding("p", "concepts", tests, "Yes", fine_tuned=True, caveat="one thing; another").summary
    assert summary.endswith("trained in. One thing. Another.") and not re.search(r";|\b(rung|margin|units)\b", summary)


def test_a_summary_gives_the_level_of_a_widened_interval():
    tests = [made("valid", *PASS), made("accuracy", *OPEN)]
    assert "97.5% interval" in Finding("p", "units", tests, "Yes", metrics={"level_of_this_look": 0.975}).summary


def test_a_missing_control_blocks_a_pass_but_not_a_failure():
    lower = [made(rung, *PASS) for rung in ("valid", "accuracy", "privilege")]
    gaps = [Missing("No gaslight arm.", "specificity")]
    verdicts = [Finding("p", "u", [*lower, made("specificity", *top)], "", gaps=gaps).verdict for top in (PASS, FAIL)]
    assert verdicts == ["inconclusive", "nonspecific"]


def test_a_fine_tuned_subjects_ability_is_called_trained_in():
    tests = [made(rung, *PASS) for rung in ladder.QUESTIONS]
    assert "trained in" in Finding("p", "units", tests, "Yes", fine_tuned=True).summary


def with_privilege(*tests, **more):
    others = [made(rung, *PASS, against_reading=rung == "specificity") for rung in ladder.QUESTIONS]
    return Finding("p", "u", [*(test for test in others if test.rung != "privilege"), *tests], "Yes", **more)


def evidence(basis, result, **more):
    return made("privilege", *result, basis=basis, **more)


@pytest.mark.parametrize(
    ("tests", "basis", "verdict"),
    [
        ([evidence("intervention", PASS), evidence("observers", FAIL)], "intervention", "dissociable"),
        ([evidence("intervention", FAIL), evidence("observers", PASS)], "intervention", "input-driven"),
        ([evidence("intervention", OPEN), evidence("observers", FAIL)], "intervention", "inconclusive"),
        ([evidence("intervention", OPEN), evidence("observers", PASS)], "observers", "beats-observers"),
        (
            [evidence("crossed", PASS), evidence("observers", FAIL, refutes=False, is_lead=True)],
            "crossed",
            "privileged",
        ),
        ([evidence("crossed", PASS), evidence("observers", FAIL)], "crossed", "input-driven"),
        (
            [evidence("crossed", PASS, doubt="one earned it"), evidence("observers", PASS)],
            "observers",
            "beats-observers",
        ),
        ([evidence("observers", PASS)], "observers", "beats-observers"),
        ([evidence("observers", FAIL, refutes=False)], "observers", "inconclusive"),
        ([], "observers", "inconclusive"),
    ],
)
def test_the_strongest_basis_decides(tests, basis, verdict):
    finding = with_privilege(*tests)
    assert (finding.to_dict()["basis"], finding.verdict) == (basis, verdict) and finding.summary


def test_a_lead_over_observers_is_told_with_the_stronger_test_that_is_still_undecided():
    lead = evidence("observers", PASS)
    finding = with_privilege(evidence("intervention", (0.06, 0.02, 0.11)), lead)
    assert finding.verdict == "beats-observers" and "A stronger test is undecided" in finding.summary
    assert "would decide it" in finding.summary and "stronger test" not in with_privilege(lead).summary


def test_privilege_can_be_given_by_design_but_cannot_be_waived():
    verdicts = [with_privilege(untested={"privilege": status}).verdict for status in ("by-design", "not-applicable")]
    assert verdicts == ["dissociable", "inconclusive"]
