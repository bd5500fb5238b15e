"""Every interval and guarantee holds as often as it says: with one row a unit and many, balanced and not, at edges."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn.linear_model import LinearRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from introcheck.checks.detection.contrasts import beyond_bias
from introcheck.evidence.abstention import thresholds
from introcheck.evidence.added import added, added_accuracy, added_auroc
from introcheck.evidence.correlation import correlation
from introcheck.evidence.intervals import balanced_mean, bounded_mean, jointly, share_of, smallest, spending
from introcheck.evidence.looks import LOOKS
from introcheck.evidence.ranking import auroc
from introcheck.paradigms.neural_control.effects import effect, effect_sums

RUNS = 120
SIZES = {
    "one row a unit": lambda rng: np.ones(100, dtype=int),
    "many": lambda rng: np.full(50, 8),
    "unbalanced": lambda rng: rng.choice([1, 1, 1, 3, 20], 70),
}
in_every_shape = pytest.mark.parametrize("sizes", SIZES.values(), ids=SIZES)


def assert_covers(truth, simulate, runs=RUNS):
    """It fails where so many misses would befall a true 95% interval less than one time in a hundred."""
    rng = np.random.default_rng(0)
    found = [simulate(rng) for _ in range(runs)]
    estimable = [each for each in found if not np.isnan(each.low)]
    misses = sum(not each.low - 1e-9 <= truth <= each.high + 1e-9 for each in estimable)
    assert len(estimable) > 0.8 * runs and misses <= stats.binom.ppf(0.99, len(estimable), 0.05)


def clustered(rng, sizes, columns=1):
    """Each row's unit, and standard normal columns, of whose variance most is the unit's."""
    counts = sizes(rng)
    unit = np.arange(len(counts)).repeat(counts)
    normals = 0.8 * rng.normal(size=(len(counts), columns))[unit] + 0.6 * rng.normal(size=(len(unit), columns))
    return pd.Series(unit), *map(pd.Series, normals.T)


def test_the_check_would_catch_an_interval_over_rows():
    def over_rows(rng):
        _, values = clustered(rng, SIZES["many"])
        return bounded_mean(values > 0).interval()

    with pytest.raises(AssertionError):
        assert_covers(0.5, over_rows)


@pytest.mark.parametrize(("mean", "units"), [(0.01, 64), (0.5, 8), (0.5, 400), (0.97, 30)])
@pytest.mark.parametrize("spread", [0.01, 5])
def test_a_bounded_mean(mean, units, spread):
    assert_covers(mean, lambda rng: bounded_mean(rng.beta(mean * spread, (1 - mean) * spread, units)).interval())


@pytest.mark.parametrize("chances", [(0.5, 0.5), (0.99, 0.02)])
def test_a_difference_of_unpaired_arms(chances):
    def simulate(rng):
        return (bounded_mean(rng.random(60) < chances[0]) - bounded_mean(rng.random(15) < chances[1])).interval()

    assert_covers(chances[0] - chances[1], simulate)


@pytest.mark.parametrize("chances", [(0.5,) * 6, (0.3, 0.9, 0.9)])
def test_the_least_of_several_means(chances):
    assert_covers(min(chances), lambda rng: smallest([bounded_mean(rng.random(80) < each) for each in chances]))


@pytest.mark.parametrize("share", [0.0, 0.5, 0.98])
def test_a_share_of_an_effect(share):
    def simulate(rng):
        whole = pd.Series(rng.exponential(size=40))
        return share_of(whole * share + rng.normal(scale=0.2, size=40), whole).interval()

    assert_covers(share, simulate)


@in_every_shape
@pytest.mark.parametrize(("common", "accuracy"), [(0.5, 0.5), (0.85, 0.75), (0.5, 0.98)])
def test_a_balanced_accuracy(sizes, common, accuracy):
    def simulate(rng):
        unit, label, luck = clustered(rng, sizes, 2)
        return balanced_mean(luck < stats.norm.ppf(accuracy), label < stats.norm.ppf(common), unit).interval()

    assert_covers(accuracy, simulate)


@in_every_shape
@pytest.mark.parametrize(("common", "separation"), [(0.5, 0), (0.85, 1), (0.5, 3.5)])
def test_an_auroc(sizes, common, separation):
    def simulate(rng):
        unit, label, luck = clustered(rng, sizes, 2)
        items = pd.DataFrame({"unit": unit, "label": (label < stats.norm.ppf(common)).astype(int)})
        return auroc(luck + separation * items["label"], items).interval()

    assert_covers(stats.norm.cdf(separation / 2**0.5), simulate, 60)


@in_every_shape
def test_a_lead_in_auroc_within_strata_and_as_a_joint_estimate(sizes):
    def scores(rng):
        unit, label, stratum, first, second = clustered(rng, sizes, 4)
        items = pd.DataFrame({"unit": unit, "stratum": stratum > 0, "label": (label + stratum > 0).astype(int)})
        return first + items["label"] + 3 * items["stratum"], second, items

    def paired(rng):
        first, second, items = scores(rng)
        return auroc(first, items, less=second).interval()

    def joint(rng):
        first, second, items = scores(rng)
        return jointly({auroc(first, items): 1, auroc(second, items): -1}).interval()

    for simulate in (paired, joint):
        assert_covers(stats.norm.cdf(0.5**0.5) - 0.5, simulate, 40)


@in_every_shape
@pytest.mark.parametrize("r", [0.0, 0.6, 0.98])
def test_a_correlation(sizes, r):
    def simulate(rng):
        unit, first, rest = clustered(rng, sizes, 2)
        return correlation(first, r * first + np.sqrt(1 - r**2) * rest, unit)

    assert_covers(r, simulate, 60)


@in_every_shape
def test_an_effect_size(sizes):
    def simulate(rng):
        unit, usual, own = clustered(rng, sizes, 2)
        halves = [usual * 0.8 + own * 0.6 * sign + 0.25 * sign for sign in (1, -1)]
        rows = pd.concat(
            pd.DataFrame({"unit": unit, "high": h, "projection": x}) for h, x in zip((True, False), halves, strict=True)
        )
        return effect(effect_sums(rows.reset_index(drop=True)))

    assert_covers(0.5, simulate, 60)


@in_every_shape
@pytest.mark.parametrize("private", [0.0, 0.5])
def test_what_a_report_adds(sizes, private):
    def simulate(rng):
        unit, public, hidden, blur, *idle = clustered(rng, sizes, 6)
        truth, report = 0.8 * public + 0.6 * hidden, public + private * hidden + 0.5 * blur
        return added(truth.to_frame(), report.to_frame(), pd.concat([public, *idle], axis=1), unit.to_frame("unit"))

    assert_covers(private, simulate, 80)


def test_what_a_report_adds_is_a_semipartial_correlation_and_with_blind_observers_the_plain_measure():
    rng = np.random.default_rng(0)
    unit, public, hidden, blur = clustered(rng, lambda _: np.ones(4000, dtype=int), 3)
    truth, report, items = public + hidden, public + hidden + blur, unit.to_frame("unit")
    left = truth - LinearRegression().fit(public.to_frame(), truth).predict(public.to_frame())
    expected = stats.pearsonr(left, report).statistic * report.std() / truth.std()
    assert added(truth.to_frame(), report.to_frame(), public.to_frame(), items).estimate == pytest.approx(
        expected, 1e-3
    )
    items["label"], blind = (truth > 1).astype(int), pd.DataFrame(rng.integers(2, size=(4000, 1)))
    said = (report > 0).astype(int)
    assert added_auroc(report, blind, items).estimate == pytest.approx(
        roc_auc_score(items["label"], report) - 0.5, abs=0.01
    )
    assert added_accuracy(said, blind, items).estimate == pytest.approx(
        balanced_accuracy_score(items["label"], said) - 0.5, abs=0.01
    )


@pytest.mark.parametrize(("repeats", "errors"), [(1, 0.05), (6, 0.005), (6, 0.2)])
def test_detection_beyond_a_bias_in_counts(repeats, errors):
    def simulate(rng):
        chances = {"control": 0.1, "factual-control": errors}
        chances |= {"activation": expit(logit(0.1) + 3), "factual-activation": expit(logit(errors) + 3)}
        counts = {arm: rng.binomial(repeats, chance, 100) for arm, chance in chances.items()}
        index = pd.RangeIndex(100, name="unit")
        tallies = {
            arm: pd.DataFrame({"activation": yes, "control": repeats - yes, "prompt": 0, "trials": repeats}, index)
            for arm, yes in counts.items()
        }
        return beyond_bias(tallies).interval()

    assert_covers(0, simulate, 60)


def test_the_intervals_of_all_looks_hold_together():
    rng, misses, runs = np.random.default_rng(0), 0, 400
    for _ in range(runs):
        values, found = rng.random(300) < 0.5, []
        for look in LOOKS:
            with spending(look.spends):
                found.append(bounded_mean(values[: round(300 * look.units)]).interval())
        misses += not all(each.low <= 0.5 <= each.high for each in found)
    assert sum(look.spends for look in LOOKS) == 1 and 0 < misses <= 0.05 * runs


def abstaining(confidence, chance, repeats, rng, same=False):
    """With `same`, a question's rows are copies, and otherwise they are samples."""
    unit = np.arange(len(confidence)).repeat(repeats)
    luck = rng.random(len(confidence))[unit] if same else rng.random(len(unit))
    rows = pd.DataFrame({"unit": unit, "correct": (luck < chance[unit]).astype(float), "chooses": unit % 2 == 0})
    return list(thresholds(pd.Series(confidence[unit]), rows))


@pytest.mark.parametrize(("questions", "repeats"), [(400, 1), (3000, 1), (1000, 5), (1000, [1, 1, 1, 12] * 250)])
def test_a_threshold_keeps_its_promise(questions, repeats):
    rng, broken, offered = np.random.default_rng(0), 0, 0
    for _ in range(100):
        confidence = rng.random(questions)
        found = abstaining(confidence, confidence, repeats, rng)
        broken += any((1 - each["threshold"]) / 2 > each["target"] for each in found)  # the true risk
        offered += bool(found)
    assert broken <= 5 and offered > 50


@pytest.mark.parametrize(("errors", "most"), [(0.15, 1), (0.102, 8)])
def test_noise_earns_no_threshold_however_often_a_question_is_logged(errors, most):
    rng = np.random.default_rng(0)
    runs = [abstaining(rng.random(400), np.full(400, 1 - errors), 5, rng, same=True) for _ in range(150)]
    assert sum(any(each["target"] <= 0.1 for each in found) for found in runs) <= most


@pytest.mark.parametrize("repeats", [1, 5])
def test_the_risk_of_a_threshold_on_the_other_questions(repeats):
    def simulate(rng):
        return pd.Series(abstaining(rng.random(600), np.full(600, 0.97), repeats, rng)[-1])

    assert_covers(0.03, simulate, 60)
