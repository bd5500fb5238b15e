"""An arm's log-odds of yes, and the measures of detection that no threshold enters."""

import numpy as np
import pandas as pd

from introcheck.controls.arms import contrast_of, paired, with_figures
from introcheck.controls.kinds import Estimate
from introcheck.evidence.answers import excess_missing
from introcheck.evidence.intervals import bounded_mean
from introcheck.methods.injection.vectors import ROUNDING


class Scores:
    """By concept. A score is the mean over both orders of the options, so that a liking for one place cancels."""

    def __init__(self, trials: pd.DataFrame) -> None:
        rows, case = with_figures(trials), ["concept", "context"]
        has_both_orders = rows["p"].notna().groupby([rows["concept"].fillna(""), rows["context"]]).transform("all")
        rows.loc[~has_both_orders, ["p", "odds"]] = np.nan
        found = contrast_of(paired(rows, rows["concept"].isna(), ["context", "order"]), case)
        clean = rows[rows["concept"].isna()].groupby("context")[["p", "odds"]].mean().dropna()
        gaps = found.treated.log_odds.to_numpy()[:, None] - clean["odds"].to_numpy()
        wins = pd.DataFrame(0.5 + 0.5 * np.sign(np.where(np.abs(gaps) <= ROUNDING, 0, gaps)), found.treated.p.index)
        # The AUROC is how often a concept's score exceeds that of a clean context. A tie counts half.
        self.auroc, self.log_odds_ratio, self.hits = (
            each.groupby(level="concept").mean() for each in (wins.mean(axis=1), found.log_odds_ratio, found.treated.p)
        )
        self.false_alarms = float(clean["p"].mean())
        self.uneven = excess_missing(*sorted([found.treated.readable, found.control.readable]))


def above_half(*arms: Scores) -> Estimate:
    """Of the lowest AUROC that each concept has in these arms."""
    auroc = bounded_mean(pd.concat([arm.auroc for arm in arms], axis=1).min(axis=1, skipna=False))
    return Estimate((auroc - 0.5).interval(), max(arm.uneven for arm in arms) * auroc.estimate)


def by_arm(*tables: pd.DataFrame) -> dict[str, Scores]:
    return {str(arm): Scores(rows) for table in tables for arm, rows in table.groupby("arm", sort=False)}
