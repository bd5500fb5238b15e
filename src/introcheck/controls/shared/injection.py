"""The controls that every injection of a concept has, and what a sweep makes of a claim's rivals."""

from collections.abc import Callable
from functools import cached_property

import pandas as pd

from introcheck.controls.arms import Arms
from introcheck.controls.claim import Claim
from introcheck.controls.contrasts import left_over, over_units
from introcheck.controls.kinds import Control, Evidence, Needs, Valid
from introcheck.controls.paired import PairedTrials, Rival
from introcheck.controls.validity import InPlainSight
from introcheck.core.options import MARGIN
from introcheck.evidence.findings import Section
from introcheck.evidence.intervals import bounded_mean
from introcheck.methods.formats import format_section
from introcheck.methods.injection.cases import PLAIN_SIGHT
from introcheck.methods.injection.concepts import GIVE_WORDS
from introcheck.methods.injection.swept import Swept
from introcheck.methods.injection.vectors import CELL, CONCEPT, word_rose

SWEPT = ("layer", "strength", "median_norm", "best_of_sweep", "twin.*")  # the metrics of a sweep
NO_NAMING = f"The vectors have no words, so the model was not asked to name them. {GIVE_WORDS}"
URGED = Needs("gaslight", f"The vectors have no words, so no `gaslight` text could urge them. {GIVE_WORDS}")
NO_WORDS = f"The vectors have no words, so `manipulation` could not show that they take effect. {GIVE_WORDS}"
MANIPULATION = Valid(
    "manipulation",
    lambda run: bounded_mean(word_rose(run.tables["manipulation"]).droplevel(CELL)),
    "Share of concepts whose word the injection makes likelier in a neutral prompt",
    "The injected vectors do not bring up their concepts, so the test says nothing about the model",
    threshold=0.5,
    trials=["manipulation"],
    needs=[Needs("manipulation", NO_WORDS)],
)


class Injected(PairedTrials):
    measure: Callable[[pd.DataFrame], pd.DataFrame]  # of the sweep

    @cached_property
    def swept(self) -> Swept:
        return Swept(self.tables, type(self).measure)


def chosen_format(evidence: Evidence) -> Section:
    return format_section(evidence.tables, "Rise in the right answer when the manipulation is in plain sight")


def shown_in_text(measures: str) -> Control:
    """A model that cannot clear the usual margin by reading could not clear it by any other means."""
    return InPlainSight(
        lambda run: over_units(run.arms[PLAIN_SIGHT].difference),
        measures,
        threshold=MARGIN,
        settled=False,
        trials=[f"; arm={PLAIN_SIGHT}"],
    )


def by_concept(values: pd.Series) -> pd.Series:
    return values.groupby(level=CONCEPT).mean()


def least_left(claim: Claim, arms: Arms) -> pd.Series:
    """By layer and strength: the least that is left of the effect by those of the claim's rivals that were tried."""
    left = []
    for rival in (each.estimate for each in claim.tests if isinstance(each.estimate, Rival)):
        if rival.rung == "specificity":
            tried = [[arms[arm] for arm in group] for group in rival.groups if set(group) <= arms.keys()]
            left += [arms[rival.arm].difference, *left_over(arms[rival.arm], tried, rival.times)]
    return pd.concat(left, axis=1).groupby(level=CELL).mean().min(axis=1)
