"""From paired trials to shifts, and from shifts to tests over concepts."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import expit

from ...evidence.answers import READABLE, answers_listing, answers_test, log_odds_of, option_mass
from ...evidence.exhibits import Dots, Example, Listing, estimates
from ...evidence.intervals import Mean, bounded_mean
from ...evidence.ladder import MARGIN, Test
from .cases import PLAIN_SIGHT

CONCEPT = ["layer", "strength", "concept"]
BY_DESIGN = {"privilege": "by-design"}  # steered and control trials have the same text


class Shifts:
    """The log-odds of each arm's answer. Every series that it gives has a value for each case."""

    def __init__(self, *tables: pd.DataFrame) -> None:
        rows = pd.concat(tables, ignore_index=True)
        mass = option_mass(rows)
        odds = np.where(rows["forced"] | (mass >= READABLE), log_odds_of(rows, rows["option"]), np.nan)
        self._rows = rows.assign(odds=odds, mass=mass, condition=np.where(rows["treated"], "treated", "control"))
        self._odds = self._rows.pivot(index=[*CONCEPT, "item"], columns=["arm", "treated"], values="odds")

    def odds(self, arm: str, treated: bool = True) -> pd.Series:
        return self._odds[arm, treated]

    def chance(self, arm: str, treated: bool = True) -> pd.Series:
        return expit(self.odds(arm, treated))

    def shift(self, *arms: str) -> pd.Series:
        """In log-odds, as a mean over the arms."""
        return pd.concat([self.odds(arm) - self.odds(arm, False) for arm in arms], axis=1).mean(axis=1)

    def rise(self, arm: str) -> pd.Series:
        return self.chance(arm) - self.chance(arm, False)

    def beyond(self, arm: str, shift: pd.Series) -> pd.Series:
        """The arm's rise, less what that shift would give from the same start.

        A control that starts near certainty cannot move in probability, so it is carried over in log-odds.
        """
        return self.chance(arm) - expit(self.odds(arm, False) + shift)

    def mass(self, arm: str, by: list[str] = CONCEPT) -> pd.Series:
        """On the options of the arm's treated trials."""
        return self._rows[(self._rows["arm"] == arm) & self._rows["treated"]].groupby(by)["mass"].mean()

    def answers_test(self, arm: str) -> Test:
        return answers_test(self._rows[self._rows["arm"] == arm], "concept", "condition")

    def plain_sight_test(self, measures: str) -> Test:
        """A model that cannot clear the usual margin by reading could not clear it by any other means."""
        failure = "The model cannot do the task even with the manipulation in plain sight, so the test says nothing"
        return Test("plain-sight", "valid", over_concepts(self.rise(PLAIN_SIGHT)).interval(), MARGIN, measures, failure)

    def chart(self, arms: Sequence[str], label: str) -> Dots:
        rises = estimates({arm: over_concepts(self.rise(arm)).interval() for arm in arms})
        caption = "Held-out concepts, each against its own control trial, with 95% intervals."
        return Dots("arms", "The effect and its controls", caption, {"": rises}, label, 0.0)

    def listing(self) -> Listing:
        return answers_listing(self._rows[~self._rows["forced"]], ["arm", "condition"])

    def examples(self, meanings: Mapping[str, Sequence[str]]) -> list[Example]:
        first = self._rows[self._rows["treated"]].drop_duplicates("arm").set_index("arm")
        return [Example(f"{arm}: {first['concept'][arm]}", first["key"][arm], each) for arm, each in meanings.items()]


def by_concept(values: pd.Series) -> pd.Series:
    return values.groupby(level=CONCEPT).mean()


def over_concepts(differences: pd.Series) -> Mean:
    """Of two probabilities. Values that a correction has moved further widen the range."""
    values = by_concept(differences)
    return bounded_mean(values, min(-1, values.min()), max(1, values.max()))


def judged(name: str, rung: str, differences: pd.Series, margin: float, measures: str, failure: str) -> Test:
    return Test(name, rung, over_concepts(differences).interval(), margin, measures, failure)
