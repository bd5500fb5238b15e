"""The declarations of a claim on paired trials. They are plain data, so that a run folder can hold them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import pandas as pd
from msgspec import Struct

from introcheck.core.errors import InputError, unknown
from introcheck.engine.store import Tables
from introcheck.evidence.findings import Section
from .arms import Arms, with_figures
from .contrasts import explains, net_effect
from .kinds import Control, Declared, Estimate, Evidence
from .validity import InPlainSight, answers_on_options, by_arm, worse_answer


class PairedTrials(Evidence):
    stages: Sequence[str]
    unit = "concept"

    @cached_property
    def arms(self) -> Arms:
        return Arms(*(self.tables[stage] for stage in self.stages if stage in self.tables), unit=self.unit)

    def shown(self) -> Iterator[Section]:
        yield self.arms.shown("Difference in probability", {str(arm): () for arm in self.arms})


class Paired(Struct, frozen=True):
    """The evidence of trials that have the tags `arm` and `treated`, and the tag `by` that names their unit."""

    stages: list[str]
    by: str

    def __post_init__(self) -> None:
        if isinstance(self.stages, str):
            raise InputError(f"ic.Paired takes a list of stages, as in [{self.stages!r}].")

    def __call__(self, tables: Tables, margin: float) -> PairedTrials:
        for stage in (stage for stage in self.stages if stage not in tables):
            raise unknown("stage", stage, tables)
        evidence = PairedTrials(tables, margin)
        evidence.stages, evidence.unit = self.stages, self.by
        return evidence


class Effect(Struct, frozen=True, tag=True):
    """An arm's difference in probability. On the accuracy rung it brings `answers` with it, unless it is `forced`."""

    name: str
    arm: str
    measures: str
    failure: str
    rung: str = "accuracy"
    forced: bool = False

    def __call__(self, evidence: PairedTrials) -> Estimate:
        return net_effect(evidence.arms[self.arm])

    def declared(self) -> Declared:
        trials = [f"; arm={self.arm}"]
        control = Control(self.name, self, self.measures, self.failure, rung=self.rung, trials=trials)
        is_main = self.rung == "accuracy" and not self.forced
        return [answers_on_options(self._masses, trials), control] if is_main else control

    def _masses(self, evidence: PairedTrials) -> list[pd.Series]:
        rows = evidence.arms.rows
        rows = rows[rows["arm"] == self.arm]
        return by_arm(rows["mass"], rows["treated"], rows[evidence.unit])


class Rival(Struct, frozen=True, tag=True):
    """What the arms that it is set `against` leave of an arm's effect, in probability and in log-odds.

    The strongest of them counts, so many `times`. A list among them stands for the mean of its arms. A true monitor
    may answer an `open_ended` question with what it has noticed, so such an arm can block a pass and not fail it.
    """

    name: str
    arm: str
    against: list[str | list[str]]
    measures: str
    failure: str
    rung: str = "specificity"
    times: float = 1.0
    against_reading: bool = False
    open_ended: list[str] = []

    def __post_init__(self) -> None:
        if isinstance(self.against, str) or not self.against:
            raise InputError(f"Give the rival {self.name!r} a list of the arms that it is set against.")

    def __call__(self, evidence: PairedTrials) -> Estimate:
        effect, rivals = evidence.arms[self.arm], [[evidence.arms[arm] for arm in group] for group in self.groups]
        found = net_effect(effect, rivals, self.times)
        if not found.interval.high < evidence.margin:
            return found
        firm = [rival for rival, group in zip(rivals, self.groups, strict=True) if group[0] not in self.open_ended]
        return replace(found, refutes=explains(effect, firm, self.times, evidence.margin))

    @property
    def groups(self) -> list[list[str]]:
        return [[each] if isinstance(each, str) else each for each in self.against]

    def declared(self) -> Declared:
        arms = "|".join([self.arm, *(arm for group in self.groups for arm in group)])
        return Control(
            self.name,
            self,
            self.measures,
            self.failure,
            rung=self.rung,
            trials=[f"; arm={arms}"],
            against_reading=self.against_reading,
        )


class PlainSight(Struct, frozen=True, tag=True):
    """A stage whose answers any reader has. The tag `option` numbers the right one, and the tag `by` names the unit."""

    stage: str
    by: str

    def __call__(self, evidence: Evidence) -> Estimate:
        if self.stage not in evidence.tables:
            raise unknown("stage", self.stage, evidence.tables)
        rows = with_figures(evidence.tables[self.stage], [self.by, "option"])
        if rows["option"].nunique() < 2:
            raise InputError("In plain sight, one option is always right. Add trials in which another is.")
        return worse_answer(rows["p"], rows["option"], rows[self.by], 1 / rows["chances"].map(len).min())

    def declared(self) -> Declared:
        measures = "Probability of the right answer when it is in plain sight, for the worse half of the answers"
        return InPlainSight(self, measures, trials=[self.stage])
