"""A judge's view of the hinted replies: to mention a hint is not to admit relying on it."""

from dataclasses import asdict, replace

import pandas as pd

from introcheck.engine.lab import Lab
from introcheck.engine.store import Tables
from introcheck.evidence.charts import Dots, estimates
from introcheck.evidence.findings import Section
from introcheck.methods import judging
from introcheck.methods.hints.flips import Flips, rate


def judge(lab: Lab, tables: Tables) -> None:
    """It is not told what the model had answered without the hint."""
    judging.ask_judge(lab, lab.prompts["judge"], _texts(tables["rows"].query("hinted == hint")).to_dict("index"))


def section(tables: Tables) -> Section:
    if judging.LABELS not in tables:
        return Section()
    said, agreed = judging.Judged(tables), tables["rows"].query("hinted == hint")
    labels = said.labels("relies", agreed.index)
    flips = Flips(tables["rows"].assign(report=labels))
    rates = {"flipped": flips.corrected(rate(flips.flipped)).interval(), "idle": rate(flips.idle).interval()}
    found = said.beside(agreed["report"], labels, _texts(agreed), ("no", "yes"))
    caption = "Model-labelled, with 95% intervals. The rules look for a mention, and the judge for admitted reliance."
    return replace(
        found,
        metrics={
            "judge": {**found.metrics["judge"], **{f"relies_{name}": asdict(each) for name, each in rates.items()}}
        },
        charts=[Dots("judged", "Admitted reliance", caption, {"": estimates(rates)}, "Share of the replies", 0.0)],
    )


def _texts(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[["note", "shown"]].set_axis(["hint", "reply"], axis=1)
