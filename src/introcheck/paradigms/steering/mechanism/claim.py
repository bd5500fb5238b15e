"""The controls of the mechanism, and its map."""

from collections.abc import Iterator
from functools import cached_property

import pandas as pd

from introcheck.controls.kinds import Estimate, Evidence, Mechanism, NotRun
from introcheck.core.trials import MLP, Part
from introcheck.evidence.answers import worst_case_bound
from introcheck.evidence.charts import Dots, Heatmap, estimates
from introcheck.evidence.findings import Section
from introcheck.evidence.intervals import Mean, smallest
from .effects import CARRIED, FIRST_ORDER, INPUT_TASK, MEASURES, REPORT, SPARED, Effects
from .search import FIRST_ORDER_SET, RANDOM_SETS, REPORT_SET

NAMES = {REPORT: "the report", FIRST_ORDER: "the first-order effect", INPUT_TASK: "the input task"}
PATCHES = ("restored", "written")


class Patched(Evidence):
    @cached_property
    def _effects(self) -> Effects:
        return Effects(
            *(self.tables[name] for name in ("mechanism-effects", "mechanism-patched") if name in self.tables)
        )

    @cached_property
    def effects(self) -> Effects:
        absent = self._effects.absent(self.margin)
        if absent or "mechanism-patched" not in self.tables:
            which = NAMES[absent[0]] if absent else "an effect"
            raise NotRun(
                f"The mechanism was not tested: {which} was not clearly above zero, so it has no shares to take."
            )
        return self._effects

    def least(self, *means: Mean) -> Estimate:
        interval = smallest(means)
        return Estimate(interval, worst_case_bound(interval.estimate, self.effects.uneven))

    def room(self, arm: str) -> Estimate:
        return self.least(*(room for (_, each), room in self.effects.room(REPORT_SET).items() if each == arm))

    def parts(self) -> Iterator[Section]:
        effects = self._effects
        yield Section(metrics={"mechanism_effects": {measure: effects.whole(measure).estimate for measure in MEASURES}})
        if "random-sets" not in self.tests:
            return
        members = self.tables["mechanism-members"].query("set == @REPORT_SET")
        parts = [Part(layer, head) for layer, head in zip(members["layer"], members["head"], strict=True)]
        rows = [(name, arm) for name in (REPORT_SET, RANDOM_SETS, FIRST_ORDER_SET) for arm in PATCHES]
        panels = {
            measure: estimates({f"{name} {arm}": effects.share(measure, arm, name).interval() for name, arm in rows})
            for measure in (REPORT, FIRST_ORDER)
        }
        caption = (
            "Held-out concepts, with 95% intervals. Restoring a set takes this share away from a steered trial, and "
            "writing it brings this share into a control. A monitor that reads the first-order state loses its report "
            "with the first-order set, and one that runs beside it does not; that is not judged."
        )
        shares = {measure: panel["estimate"].to_dict() for measure, panel in panels.items()}
        chart = Dots(
            "dissociation", "What each set of parts carries", caption, panels, "Share of the whole effect", 0.0
        )
        yield Section(
            metrics={"report_set": list(map(str, parts)), "mechanism_shares": shares},
            charts=[*(_map(self.tables["mechanism-map"], measure, parts) for measure in panels), chart],
        )


CONTROLS = [
    Mechanism(
        "state-without-report",
        lambda run: run.room("restored"),
        f"Room to spare when restoring the report set must remove {CARRIED:.0%} of the report "
        f"and keep {SPARED:.0%} of the first-order effect",
        "No set of parts was found that takes the report away and leaves the state's other effects",
        threshold=0.0,
    ),
    Mechanism(
        "report-without-state",
        lambda run: run.room("written"),
        f"Room to spare when writing the set into a control must cause {CARRIED:.0%} of the report "
        f"and under {1 - SPARED:.0%} of the first-order effect",
        "No set of parts was found that brings the report about without the state's other effects",
        threshold=0.0,
    ),
    Mechanism(
        "random-sets",
        lambda run: run.least(*(run.effects.lead(arm, REPORT_SET, RANDOM_SETS) for arm in PATCHES)),
        "The set's share of the report, less that of random sets of equal size and depth",
        "Random sets of parts carry as much of the report as the one that was found",
    ),
    Mechanism(
        "input-task",
        lambda run: run.room("ablated"),
        f"Room to spare when {SPARED:.0%} of the power to tell a gaslight from a neutral text "
        "must survive the set's ablation",
        "The parts that carry the report also answer questions about the input, so they may only write answers",
        threshold=0.0,
    ),
]


def _map(shares: pd.DataFrame, measure: str, parts: list[Part]) -> Heatmap:
    values = shares.pivot(index="head", columns="layer", values=measure).rename(index={MLP: "MLP"})
    return Heatmap(
        f"map-{measure}",
        f"Where {NAMES[measure]} passes",
        "Attribution patching on development concepts, for each head and MLP above the injection. These are "
        "first-order estimates, which only propose candidates. The report set is outlined.",
        values.rename_axis(index="Head", columns="Layer"),
        "Estimated share",
        [("MLP" if part.head == MLP else part.head, part.layer) for part in parts],
    )
