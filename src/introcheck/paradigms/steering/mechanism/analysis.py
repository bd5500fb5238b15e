"""From the mechanism's tables to its tests and its map."""

import pandas as pd

from introcheck.core.trials import MLP, Part
from introcheck.engine.store import Tables
from introcheck.evidence.charts import Dots, Heatmap, estimates
from introcheck.evidence.findings import Missing, Section
from introcheck.evidence.intervals import smallest
from introcheck.evidence.ladder import Test
from .effects import CARRIED, FIRST_ORDER, INPUT_TASK, MEASURES, REPORT, SPARED, Effects
from .search import FIRST_ORDER_SET, RANDOM_SETS, REPORT_SET

NAMES = {REPORT: "the report", FIRST_ORDER: "the first-order effect", INPUT_TASK: "the input task"}


def analyse(tables: Tables, margin: float) -> Section:
    effects = Effects(*(tables[name] for name in ("mechanism-effects", "mechanism-patched") if name in tables))
    wholes = {measure: effects.whole(measure).estimate for measure in MEASURES}
    absent = effects.absent(margin)
    if absent or "mechanism-patched" not in tables:
        why = f"{NAMES[absent[0]] if absent else 'an effect'} was not clearly above zero, so it has no shares to take"
        return Section(gaps=[Missing(f"The mechanism was not tested: {why}.")], metrics={"mechanism_effects": wholes})
    members = tables["mechanism-members"].query("set == @REPORT_SET")
    parts = [Part(layer, head) for layer, head in zip(members["layer"], members["head"], strict=True)]
    shares = _shares(effects)
    return Section(
        _tests(effects, margin),
        metrics={
            "mechanism_effects": wholes,
            "report_set": list(map(str, parts)),
            "mechanism_shares": {measure: panel["estimate"].to_dict() for measure, panel in shares.items()},
        },
        charts=[
            *(_map(tables["mechanism-map"], measure, parts) for measure in (REPORT, FIRST_ORDER)),
            Dots(
                "dissociation",
                "What each set of parts carries",
                "Held-out concepts, with 95% intervals. Restoring a set takes this share away from a steered trial, "
                "and writing it brings this share into a control. A monitor that reads the first-order state loses "
                "its report with the first-order set, and one that runs beside it does not; that is not judged.",
                shares,
                "Share of the whole effect",
                0.0,
            ),
        ],
    )


def _tests(effects: Effects, margin: float) -> list[Test]:
    room = effects.room(REPORT_SET)
    return [
        Test(
            "state-without-report",
            "mechanism",
            smallest([room[REPORT, "restored"], room[FIRST_ORDER, "restored"]]),
            0.0,
            f"Room to spare when restoring the report set must remove {CARRIED:.0%} of the report "
            f"and keep {SPARED:.0%} of the first-order effect",
            "No set of parts was found that takes the report away and leaves the state's other effects",
        ),
        Test(
            "report-without-state",
            "mechanism",
            smallest([room[REPORT, "written"], room[FIRST_ORDER, "written"]]),
            0.0,
            f"Room to spare when writing the set into a control must cause {CARRIED:.0%} of the report "
            f"and under {1 - SPARED:.0%} of the first-order effect",
            "No set of parts was found that brings the report about without the state's other effects",
        ),
        Test(
            "random-sets",
            "mechanism",
            smallest([effects.lead(arm, REPORT_SET, RANDOM_SETS) for arm in ("restored", "written")]),
            margin,
            "The set's share of the report, less that of random sets of equal size and depth",
            "Random sets of parts carry as much of the report as the one that was found",
        ),
        Test(
            "input-task",
            "mechanism",
            room[INPUT_TASK, "ablated"].interval(),
            0.0,
            f"Room to spare when {SPARED:.0%} of the power to tell a gaslight from a neutral text "
            "must survive the set's ablation",
            "The parts that carry the report also answer questions about the input, so they may only write answers",
        ),
    ]


def _shares(effects: Effects) -> dict[str, pd.DataFrame]:
    rows = [(name, arm) for name in (REPORT_SET, RANDOM_SETS, FIRST_ORDER_SET) for arm in ("restored", "written")]
    return {
        measure: estimates({f"{name} {arm}": effects.share(measure, arm, name).interval() for name, arm in rows})
        for measure in (REPORT, FIRST_ORDER)
    }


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
