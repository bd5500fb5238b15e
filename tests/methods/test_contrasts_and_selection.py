"""The one engine for treated against control, and the one rule for choosing on development units."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from introcheck.controls.contrasts import Contrast, Side, weighted_difference
from introcheck.methods.selection import choose


def test_a_contrast_in_probability_in_log_odds_and_beyond_a_response_bias():
    contrast = Contrast(Side.of(pd.Series([0.8, 0.8])), Side.of(pd.Series([0.2, 0.2])))
    assert contrast.difference.tolist() == pytest.approx([0.6, 0.6])
    assert contrast.log_odds_ratio.tolist() == pytest.approx([np.log(16)] * 2)
    assert contrast.beyond(pd.Series([np.log(4), np.log(16)])).tolist() == pytest.approx([0.3, 0])


def test_a_sampled_control_widens_the_interval_and_leaves_the_estimate():
    contrast = Contrast(Side.of(pd.Series(np.linspace(0.5, 0.9, 20))), Side.of(pd.Series(0.2, range(20))))
    exact, sampled = (weighted_difference({contrast: 1}, exact_controls).interval() for exact_controls in (True, False))
    assert exact.estimate == sampled.estimate == pytest.approx(0.5)
    assert sampled.low < exact.low < exact.high < sampled.high


@pytest.mark.parametrize(
    ("rule", "chosen"),
    [
        ({}, "strong"),
        ({"valid": pd.Series({"gentle": True, "strong": False, "lost": True})}, "gentle"),
        ({"valid": pd.Series({"gentle": False, "strong": False, "lost": False})}, "strong"),
        ({"missing": 1}, "lost"),
        ({"near_best": 0.05, "prefer": lambda name: name != "gentle"}, "gentle"),
        ({"near_best": 0.01, "prefer": lambda name: name != "gentle"}, "strong"),
        ({"fallback": pd.Series({"gentle": 1, "strong": 0, "lost": 0})}, "strong"),
    ],
)
def test_the_choice_follows_its_rule(rule, chosen):
    assert choose(pd.Series({"gentle": 0.49, "strong": 0.5, "lost": np.nan}), **rule) == chosen


@given(st.lists(st.floats(-1, 0.1), min_size=1, max_size=8))
def test_the_fallback_decides_when_no_effect_clears_the_margin(effects):
    assert choose(pd.Series(effects), fallback=pd.Series(range(len(effects)))) == len(effects) - 1
