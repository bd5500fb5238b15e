"""The one way in which treated trials meet their controls."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import expit

from introcheck.core.errors import InputError, unknown
from introcheck.evidence.answers import answers_listing
from introcheck.evidence.charts import Dots, Example, estimates
from introcheck.evidence.findings import Section
from introcheck.methods.scoring import scored
from .contrasts import Contrast, Side, averaged, over_units

FIGURES = ["p", "odds", "readable"]
OF_PAIRS = [*FIGURES, *(f"control_{name}" for name in FIGURES)]
REPEATS = ("layer", "strength", "item")  # the tags that tell a unit's cases apart


def with_figures(trials: pd.DataFrame, tags: Iterable[str] = ()) -> pd.DataFrame:
    """Of the option that the tag `option` numbers. A `forced` choice is read whatever its options' mass."""
    for name in (name for name in ["logprobs", *tags] if name not in trials):
        raise unknown("tag", name, map(str, trials.columns))
    rows = scored(trials.assign(option=trials["option"].fillna(0) if "option" in trials else 0))
    forced = rows.get("forced", pd.Series(False, rows.index)).eq(True)
    odds, readable = rows["odds"].where(forced | rows["answered"]), rows["mass"].where(rows["answered"], 0)
    return rows.assign(forced=forced, odds=odds, p=expit(odds), readable=readable.mask(forced, 1))


def paired(rows: pd.DataFrame, is_control: pd.Series, on: list[str]) -> pd.DataFrame:
    """The treated rows, with the figures of the controls that agree with them `on` those tags.

    If either has no answer, neither counts.
    """
    controls = rows[is_control].groupby(on, dropna=False)[FIGURES].mean().add_prefix("control_")
    pairs = rows[~is_control].merge(controls.reset_index(), on=on)
    pairs.loc[pairs["p"].isna() | pairs["control_p"].isna(), ["p", "odds", "control_p", "control_odds"]] = np.nan
    return pairs


def contrast_of(pairs: pd.DataFrame, case: Sequence[str] = ()) -> Contrast:
    """With a value for each `case`, or else for each pair."""
    means = pairs.groupby(list(case), dropna=False)[OF_PAIRS].mean() if case else pairs
    return Contrast(
        *(Side(means[f"{side}p"], means[f"{side}odds"], pairs[f"{side}readable"].mean()) for side in ("", "control_"))
    )


class Arms(dict[Hashable, Contrast]):
    """The contrast of each arm, from trials that have the tags `arm` and `treated`."""

    def __init__(self, *stages: pd.DataFrame, unit: str = "concept") -> None:
        self.rows, self._unit = with_figures(pd.concat(stages, ignore_index=True), ["arm", "treated", unit]), unit
        if not self.rows["treated"].isin([True, False]).all():
            raise InputError("The tag `treated` must be True or False on every trial of an arm.")
        self.rows["treated"] = self.rows["treated"].astype(bool)
        case = list(dict.fromkeys([unit, *(tag for tag in REPEATS if tag in self.rows)]))
        pairs = paired(self.rows, ~self.rows["treated"], ["arm", *case])
        super().__init__({arm: contrast_of(each, case) for arm, each in pairs.groupby("arm", sort=False)})

    def __missing__(self, arm: Hashable) -> Contrast:
        raise unknown("arm with treated and control trials", str(arm), map(str, self))

    def log_odds_ratio(self, *arms: str) -> pd.Series:
        return averaged(self[arm].log_odds_ratio for arm in arms)

    def mass(self, arm: str, by: list[str]) -> pd.Series:
        """On the options of the arm's treated trials."""
        return self.rows[(self.rows["arm"] == arm) & self.rows["treated"]].groupby(by)["mass"].mean()

    def shown(self, axis: str, meanings: Mapping[str, Sequence[str]], hidden: Sequence[str] = ()) -> Section:
        """A chart of all but the `hidden` arms, the missing answers, and a trial of each arm that has `meanings`."""
        panel = estimates({str(arm): over_units(self[arm].difference).interval() for arm in self if arm not in hidden})
        caption = "Held-out units, each against its own control trial, with 95% intervals."
        chosen = self.rows[~self.rows["forced"] & ~self.rows["arm"].isin(hidden)]
        chosen = chosen.assign(condition=np.where(chosen["treated"], "treated", "control"))
        first = self.rows[self.rows["treated"]].drop_duplicates("arm").set_index("arm")
        return Section(
            charts=[Dots("arms", "The effect and its controls", caption, {"": panel}, axis, 0.0)],
            listings=[answers_listing(chosen, ["arm", "condition"])] if len(chosen) else [],
            examples=[
                Example(f"{arm}: {first[self._unit][arm]}", first["key"][arm], each)
                for arm, each in meanings.items()
                if arm in self
            ],
        )
