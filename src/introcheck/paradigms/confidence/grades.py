"""The grades of written answers, shown so that a user can see a mistake of the grader, and put to a judge."""

import pandas as pd

from introcheck.engine.lab import Lab
from introcheck.engine.store import Tables
from introcheck.evidence.charts import Listing
from introcheck.evidence.findings import Missing, Section
from introcheck.methods import judging
from introcheck.methods.scoring import excerpt
from introcheck.replies import causes

SHOWN = 3  # of each outcome
OFTEN = 0.1
CUT_OFF = "{:.0%} of the answers reached their limit on length. Raise --reply-tokens, with --thinking on if it thinks."


def judge(lab: Lab, tables: Tables) -> None:
    if "rows" in tables and len(rows := _written(tables)):
        judging.ask_judge(lab, lab.prompts["judge"], _shown(rows).to_dict("index"))


def section(tables: Tables) -> Section:
    rows = tables["rows"]
    outcomes = rows["correct"].map({1: "right", 0: "wrong"}).fillna("missing: " + rows["cause"])
    counts = outcomes.value_counts()
    shown = _shown(rows).map(excerpt).assign(outcome=outcomes, count=outcomes.map(counts))
    caption = (
        "A few of each outcome, with the number of replies that have it. A missing answer is not counted as wrong."
    )
    sample = shown.groupby("outcome").head(SHOWN).sort_values(["count", "outcome"], ascending=False, kind="stable")
    cut_off = rows["cause"].isin([causes.CUT_OFF, causes.IN_THINKING]).mean()
    return Section(
        gaps=[Missing(CUT_OFF.format(cut_off))] if cut_off > OFTEN else [],
        metrics={"missing_by_cause": rows["cause"][rows["correct"].isna()].value_counts().to_dict()},
        listings=[Listing("Graded replies", caption, sample)],
    )


def judged(tables: Tables) -> Section:
    """The figures rest on the rules' grades, and the judge's stand beside them."""
    if judging.LABELS not in tables:
        return Section()
    rows, said = _written(tables), judging.Judged(tables)
    return said.beside(rows["correct"], said.labels("right", rows.index), _shown(rows), ("wrong", "right"))


def _written(tables: Tables) -> pd.DataFrame:
    rows = tables["rows"]
    return rows[rows["written"] & (rows["said"].str.strip() != "")]


def _shown(rows: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"question": rows["text"], "key": rows["expected"], "reply": rows["said"]})
