"""From paired trials to a contrast for each arm, and from contrasts to tests over concepts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from introcheck.core.options import MARGIN
from introcheck.evidence.answers import answers_listing, answers_test, at_worst
from introcheck.evidence.charts import Dots, Example, Listing, estimates
from introcheck.evidence.findings import Missing
from introcheck.evidence.intervals import smallest
from introcheck.evidence.ladder import Test
from introcheck.evidence.plain_sight import plain_sight_test
from introcheck.methods.contrasts import Condition, Contrast, over_concepts
from .cases import PLAIN_SIGHT
from .vectors import CELL, CONCEPT

MOST_ROOM = 3.0
BY_DESIGN = {"privilege": "by-design"}  # steered and control trials have the same text
NOT_ANSWERABLE = Missing(
    "No control question had a known answer, so guessing might hide a pull. Run the same audit again to add one.",
    "specificity",
)


class Control(NamedTuple):
    """Arms whose mean effect is taken off another's. In probability it counts so many `times`."""

    arms: Sequence[str]
    times: float = 1.0


class Arms:
    """The scored trials of some stages. An arm's name gives its contrast."""

    def __init__(self, *stages: pd.DataFrame) -> None:
        rows = pd.concat(stages, ignore_index=True)
        self._rows = rows.assign(condition=np.where(rows["treated"], "treated", "control"))
        readable = rows.assign(odds=rows["odds"].where(rows["forced"] | rows["answered"]))
        odds = readable.pivot(index=[*CONCEPT, "item"], columns=["treated", "arm"], values="odds")
        self._treated, self._control = (Condition(expit(odds[side]), odds=odds[side]) for side in (True, False))
        mass = rows["mass"].where(rows["answered"], 0).mask(rows["forced"], 1)
        self._readable = mass.groupby([rows["arm"], rows["treated"]]).mean()

    def __getitem__(self, arm: str) -> Contrast:
        return Contrast(self._treated, self._control, arm, (self._readable[arm, True], self._readable[arm, False]))

    def __contains__(self, arm: str) -> bool:
        return (arm, True) in self._readable

    def beyond(self, arm: str, control: Control) -> list[pd.Series]:
        """What the control leaves of the arm's rise: in log-odds, and in probability. A bias may show in only one."""
        rise = pd.concat([self[each].rise for each in control.arms], axis=1).mean(axis=1)
        own, *others = (1 - self[each].chance(treated=False).mean() for each in (arm, *control.arms))
        room = np.clip(own / max(np.mean(others), 1e-9), 1, MOST_ROOM)  # a control that starts higher can rise less
        return [self[arm].beyond(self.shift(*control.arms)), self[arm].rise - control.times * room * rise]

    def net(self, arm: str, controls: Sequence[Control]) -> pd.Series:
        """By layer and strength, the least that is left of the arm's rise."""
        left = [self[arm].rise, *(each for control in controls for each in self.beyond(arm, control))]
        return pd.concat(left, axis=1).groupby(level=CELL).mean().min(axis=1)

    def test(
        self, name: str, rung: str, arm: str, controls: Sequence[Control], margin: float, measures: str, failure: str
    ) -> Test:
        """Of the arm's rise, or if there are controls, of the least that any of them leaves."""
        left = [each for control in controls for each in self.beyond(arm, control)] or [self[arm].rise]
        test = Test(name, rung, smallest([over_concepts(each) for each in left]), margin, measures, failure)
        slacks = (np.mean([self[each].slack(-control.times) for each in control.arms]) for control in controls)
        return at_worst(test, self[arm].slack() + max(slacks, default=0))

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
        return plain_sight_test(over_concepts(self[PLAIN_SIGHT].rise).interval(), measures, MARGIN, settled=False)

    def chart(self, labels: Mapping[str, str], axis: str) -> Dots:
        """`labels` has the arms to show, each with its label. An arm's own name is a stored tag."""
        rises = estimates(
            {label: over_concepts(self[arm].rise).interval() for arm, label in labels.items() if arm in self}
        )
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
