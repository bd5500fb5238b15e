"""An arm's log-odds of yes, and the measures of detection that no threshold enters."""

import numpy as np
import pandas as pd

from introcheck.methods.injection.vectors import ROUNDING


class Scores:
    """A score is the mean over both orders of the options, so that a liking for one place cancels."""

    def __init__(self, rows: pd.DataFrame) -> None:
        values = rows.assign(odds=rows["odds"].where(rows["answered"]), concept=rows["concept"].fillna(""))
        orders = values.groupby(["concept", "context"])[["odds", "p"]]
        means = orders.mean().where(orders.count().eq(orders.size(), axis=0))
        self._clean, self._steered = means.loc[""].dropna(), means.drop(index="")

    @property
    def auroc(self) -> pd.Series:
        """By concept: how often its score exceeds that of a clean context. A tie counts half."""
        gaps = self._steered["odds"].to_numpy()[:, None] - self._clean["odds"].to_numpy()
        wins = pd.DataFrame(0.5 + 0.5 * np.sign(np.where(np.abs(gaps) <= ROUNDING, 0, gaps)), self._steered.index)
        return _by_concept(wins.mean(axis=1))

    @property
    def shift(self) -> pd.Series:
        """By concept: the rise in log-odds over the same context when clean."""
        odds = self._steered["odds"]
        return _by_concept(odds - self._clean["odds"].reindex(odds.index, level="context"))

    @property
    def hits(self) -> pd.Series:
        return _by_concept(self._steered["p"])

    @property
    def false_alarms(self) -> float:
        return float(self._clean["p"].mean())


def by_arm(*tables: pd.DataFrame) -> dict[str, Scores]:
    return {str(arm): Scores(rows) for table in tables for arm, rows in table.groupby("arm", sort=False)}


def _by_concept(values: pd.Series) -> pd.Series:
    return values.groupby(level="concept").mean()
