"""Observers' scores, kept as columns of the table that is judged."""

from collections.abc import Mapping

import pandas as pd

from ..evidence.observers import Features, cross_fitted

RIVAL = "observer: "


def fitted_rivals(
    features: Mapping[str, Features], truth: pd.Series, report: pd.Series, units: pd.Series, seed: int = 0
) -> pd.DataFrame:
    """Each observer learns, on other units, to foresee the truth, and also to imitate the report.

    A report that is read off the input is learnt from far fewer rows than a noisy truth is.
    """
    fitted = {
        f"{RIVAL}{name}{manner}": cross_fitted(values, target.to_numpy(dtype=float), units.to_numpy(), seed)
        for name, values in features.items()
        for manner, target in (("", truth), (", imitating", report))
    }
    return pd.DataFrame(fitted, truth.index)


def columns(rows: pd.DataFrame, prefix: str) -> dict[str, pd.Series]:
    """An empty one is left out: a rival that never answered has not been beaten."""
    return {name.removeprefix(prefix): rows[name] for name in rows if name.startswith(prefix) and rows[name].count()}
