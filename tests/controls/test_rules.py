"""The rules of evidence, each tested once on a small frame. Every claim is judged by the same code."""

import msgspec
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy.special import expit

import introcheck as ic
from introcheck.controls.kinds import Needs, first_order
from introcheck.evidence.ladder import POSITIVE
from introcheck.evidence.pooling import pooled_finding
from introcheck.paradigms.running import finding_of

UNITS = 200
EFFECT, IN_SIGHT = ic.Effect("effect", "own", "Rise", "No rise"), ic.PlainSight("plain", by="unit")
RIVAL = ic.Rival("rival", "own", ["other"], "Beyond the other", "The other explains it")
TWIN = ic.Rival("twin", "own", ["text"], "Beyond the text", "It only reads", against_reading=True)


def trials(log_odds, readable=UNITS, **tags):
    masses = np.where(np.arange(UNITS) < readable, 1, 1e-4)
    logprobs = [np.log(mass * expit([log_odds, -log_odds])) for mass in masses]
    return pd.DataFrame({"unit": range(UNITS), "key": "k", "logprobs": logprobs, **tags})


def arm(name, control, treated, readable=UNITS):
    return [trials(control, arm=name, treated=False), trials(treated, readable, arm=name, treated=True)]


def judge(controls, *arms, plain=(3, -3)):
    claim = ic.Claim(
        "units", "It passes", ic.Paired(["arms"], by="unit"), controls, untested={"privilege": "by-design"}
    )
    tables = {
        "arms": pd.concat([side for each in arms for side in each], ignore_index=True),
        "plain": pd.concat([trials(each, option=at) for at, each in enumerate(plain)], ignore_index=True),
    }
    return finding_of(ic.Paradigm(name="mine", question="", run=print, claim=claim), tables, 0.1)


def named(finding, name):
    return next(test for test in finding.tests if test.name == name)


def test_an_effect_that_no_rival_shares_is_first_order():
    finding = judge([EFFECT, IN_SIGHT, RIVAL], arm("own", 0, 2), arm("other", 0, 0))
    assert finding.verdict == "first-order" and "no control against it was run" in finding.summary
    assert named(finding, "rival").estimate == pytest.approx(expit(2) - 0.5)


@given(st.floats(-3, 1), st.floats(-12, 3), st.floats(1.5, 5))
def test_a_response_bias_leaves_nothing_wherever_the_rival_starts(own, other, bias):
    finding = judge([EFFECT, RIVAL], arm("own", own, own + bias), arm("other", other, other + bias))
    assert named(finding, "rival").estimate < 1e-6 and finding.verdict not in POSITIVE


def test_a_pass_must_survive_the_worst_case_of_missing_answers():
    finding = judge([EFFECT, RIVAL], arm("own", 0, 1, readable=140), arm("other", 0, 0))
    assert named(finding, "effect").worst_case == pytest.approx(0.3 * expit(1))
    assert finding.verdict == "inconclusive" and "could account for 0.22" in finding.summary
    pooled = pooled_finding([finding, finding], {})
    assert pooled.verdict == "inconclusive" and "could account for 0.22" in pooled.summary


def test_a_control_that_gives_no_worst_case_gets_one():
    own = ic.Control("own", lambda _: ic.mean_interval([0.3] * UNITS), "Something", "Nothing", rung="specificity")
    assert judge([EFFECT, own], arm("own", -4, 4)).verdict == "first-order"
    assert judge([EFFECT, own], arm("own", -4, 4, readable=140)).rungs["specificity"] == "inconclusive"


def test_a_control_that_was_not_run_holds_its_rung_back():
    needs = [Needs("absent", "Run the absent stage.")]
    absent = ic.Control("absent", lambda _: None, "Something", "Nothing", rung="specificity", needs=needs)
    finding = judge([EFFECT, RIVAL, absent], arm("own", 0, 2), arm("other", 0, 0))
    assert (finding.verdict, finding.missing) == ("inconclusive", ["Run the absent stage."])


@pytest.mark.parametrize(
    ("controls", "plain", "verdict"),
    [
        ([EFFECT, IN_SIGHT], (3, -3), "no-signal"),
        ([EFFECT, IN_SIGHT], (9, 0.1), "invalid"),
        ([EFFECT], (3, -3), "inconclusive"),
    ],
)
def test_no_signal_needs_the_worse_answer_to_be_right_in_plain_sight(controls, plain, verdict):
    assert judge(controls, arm("own", 0, 0), plain=plain).verdict == verdict


@pytest.mark.parametrize(
    ("by_text", "verdict", "said"),
    [(0, "privileged", "It passes"), (1.3, "first-order", "undecided"), (2, "nonspecific", "It only reads")],
)
def test_privileged_needs_a_passed_control_against_ordinary_reading(by_text, verdict, said):
    finding = judge([EFFECT, RIVAL, TWIN], arm("own", 0, 2), arm("other", 0, 0), arm("text", 0, by_text))
    assert finding.verdict == verdict and said in finding.summary


def test_a_design_that_cannot_tell_says_why_whatever_its_controls_show():
    controls = [EFFECT, RIVAL, TWIN, first_order("Both give these trials")]
    finding = judge(controls, arm("own", 0, 2), arm("other", 0, 0), arm("text", 0, 0))
    assert finding.verdict == "first-order" and "both give these trials" in finding.summary


def test_an_open_ended_rival_blocks_a_pass_and_denies_nothing():
    arms = arm("own", 0, 2), arm("other", 0, 2)
    assert judge([EFFECT, RIVAL], *arms).verdict == "nonspecific"
    assert judge([EFFECT, msgspec.structs.replace(RIVAL, open_ended=["other"])], *arms).verdict == "inconclusive"


def test_a_rival_that_starts_far_away_denies_only_in_log_odds():
    assert judge([EFFECT, RIVAL], arm("own", -6, -0.5), arm("other", 0, 1.5)).verdict == "inconclusive"
    assert judge([EFFECT, RIVAL], arm("own", -6, -0.5), arm("other", 0, 5.5)).verdict == "nonspecific"


def seed_with(other, text, controls=(EFFECT, RIVAL, TWIN)):
    return judge(controls, arm("own", 0, 4), arm("other", 0, other), arm("text", 0, text))


def test_seeds_that_fail_by_different_controls_do_not_cover_for_each_other():
    seeds = [seed_with(4, 0), seed_with(0, 4)] * 3
    assert {each.verdict for each in seeds} == {"nonspecific"} == {pooled_finding(seeds, {}).verdict}


def test_what_clearly_fails_under_one_seed_does_not_pass_in_the_pool():
    assert pooled_finding([seed_with(0, 0)] * 5, {}).verdict == "privileged"
    assert pooled_finding([*[seed_with(0, 0)] * 5, seed_with(0, 4)], {}).verdict == "inconclusive"


def test_a_control_against_reading_that_one_seed_lacks_is_not_dropped():
    pooled = pooled_finding([seed_with(0, 0), seed_with(0, 0, [EFFECT, RIVAL])], {})
    assert pooled.verdict == "first-order" and "only some seeds" in pooled.summary
