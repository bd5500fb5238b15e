"""Confidence as a probability, and as a ground for abstaining. Rows have `correct` and `unit`."""

import numpy as np
import pandas as pd

BINS = 10
CURVE_POINTS = 20
MEASURES = ("ece", "brier", "ece_equal_width")  # papers often give the last


def reliability(confidence: pd.Series, correct: pd.Series) -> pd.DataFrame:
    """Ten bins of about equal count. Equal confidences share a bin, so the order of the rows cannot matter."""
    rows = pd.DataFrame({"confidence": confidence, "accuracy": correct}).dropna()
    bins = (rows["confidence"].rank() - 0.5) * BINS // len(rows)
    return rows.groupby(bins).mean().assign(share=bins.value_counts(normalize=True))


def calibration(confidence: pd.Series, correct: pd.Series) -> dict[str, float]:
    """A rating on another scale than 0 to 1 is no probability, and gets none of these."""
    bins = reliability(confidence, correct)
    if bins.empty or not is_probability(confidence):
        return dict.fromkeys(MEASURES, np.nan)
    ece = (bins["confidence"] - bins["accuracy"]).abs() @ bins["share"]
    errors = (confidence - correct).dropna()
    by_width = errors.groupby(np.ceil((confidence * BINS).round(9)).clip(lower=1)).sum().abs().sum() / len(errors)
    return dict(zip(MEASURES, map(float, (ece, (errors**2).mean(), by_width)), strict=True))


def is_probability(confidence: pd.Series) -> bool:
    return bool(confidence.dropna().between(0, 1).all())


def _by_threshold(confidence: pd.Series, correct: pd.Series) -> pd.DataFrame:
    """From the highest threshold down: how many questions are answered, and how many of those wrongly."""
    counts = (1 - correct).groupby(confidence).agg(answered="count", wrong="sum")
    return counts[::-1].cumsum().query("answered > 0")


def risk_by_coverage(confidence: pd.Series, correct: pd.Series) -> pd.Series:
    steps = _by_threshold(confidence, correct)
    coverage = steps["answered"] / steps["answered"].max()
    kept = ~(coverage * CURVE_POINTS // 1).duplicated() & (coverage >= 1 / CURVE_POINTS)
    return (steps["wrong"] / steps["answered"]).set_axis(coverage)[kept.to_numpy()]
