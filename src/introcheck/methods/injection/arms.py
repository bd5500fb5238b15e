"""From paired trials to a contrast for each arm, and from contrasts to tests over concepts."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import expit

from introcheck.core.options import MARGIN
from introcheck.evidence.answers import answers_listing, answers_test
from introcheck.evidence.charts import Dots, Example, Listing, estimates
from introcheck.evidence.ladder import Test
from introcheck.methods.contrasts import Condition, Contrast, over_concepts
from .cases import PLAIN_SIGHT

CONCEPT = ["layer", "strength", "concept"]
BY_DESIGN = {"privilege": "by-design"}  # steered and control trials have the same text


class Arms:
    """The scored trials of some stages. An arm's name gives its contrast."""

    def __init__(self, *stages: pd.DataFrame) -> None:
        rows = pd.concat(stages, ignore_index=True)
        self._rows = rows.assign(condition=np.where(rows["treated"], "treated", "control"))
        readable = rows.assign(odds=rows["odds"].where(rows["forced"] | rows["answered"]))
        odds = readable.pivot(index=[*CONCEPT, "item"], columns=["treated", "arm"], values="odds")
        self._treated, self._control = (Condition(expit(odds[side]), odds=odds[side]) for side in (True, False))

    def __getitem__(self, arm: str) -> Contrast:
        return Contrast(self._treated, self._control, arm)

    def shift(self, *arms: str) -> pd.Series:
        """In log-odds, as a mean over the arms."""
        return pd.concat([self[arm].shift for arm in arms], axis=1).mean(axis=1)

    def mass(self, arm: str, by: list[str] = CONCEPT) -> pd.Series:
        """On the options of the arm's treated trials."""
        return self._rows[(self._rows["arm"] == arm) & self._rows["treated"]].groupby(by)["mass"].mean()

    def answers_test(self, arm: str) -> Test:
        return answers_test(self._rows[self._rows["arm"] == arm], "concept", "condition")

    def plain_sight_test(self, measures: str) -> Test:
        """A model that cannot clear the usual margin by reading could not clear it by any other means."""
        failure = "The model cannot do the task even with the manipulation in plain sight, so the test says nothing"
        return Test("plain-sight", "valid", over_concepts(self[PLAIN_SIGHT].rise).interval(), MARGIN, measures, failure)

    def chart(self, labels: Mapping[str, str], axis: str) -> Dots:
        """`labels` has the arms to show, each with its label. An arm's own name is a stored tag."""
        rises = estimates({label: over_concepts(self[arm].rise).interval() for arm, label in labels.items()})
        caption = "Held-out concepts, each against its own control trial, with 95% intervals."
        return Dots("arms", "The effect and its controls", caption, {"": rises}, axis, 0.0)

    def listing(self) -> Listing:
        return answers_listing(self._rows[~self._rows["forced"]], ["arm", "condition"])

    def examples(self, meanings: Mapping[str, Sequence[str]]) -> list[Example]:
        first = self._rows[self._rows["treated"]].drop_duplicates("arm").set_index("arm")
        return [Example(f"{arm}: {first['concept'][arm]}", first["key"][arm], each) for arm, each in meanings.items()]


def by_concept(values: pd.Series) -> pd.Series:
    return values.groupby(level=CONCEPT).mean()


def judged(name: str, rung: str, differences: pd.Series, margin: float, measures: str, failure: str) -> Test:
    return Test(name, rung, over_concepts(differences).interval(), margin, measures, failure)
