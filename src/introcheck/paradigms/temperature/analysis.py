"""From the temperature tables to a finding."""

import re

import numpy as np
import pandas as pd

from ...evidence.answers import ON_TASK, answered_test
from ...evidence.exhibits import Dots, Example, Listing, Shares
from ...evidence.findings import Finding, Missing
from ...evidence.intervals import bounded_mean
from ...evidence.labels import NO_SPECIFICITY
from ...evidence.ladder import Test
from ...evidence.ranking import above_half, auroc_estimate, aurocs, lead_test, leads
from ..base import Tables
from ..choosing import by_item, first_lines, log_odds
from ..observing import MODEL, OTHER_MODEL

READERS = {"same-transcript": "itself, same transcript", "third-party": "itself, as a third party"}
READERS["other-model"] = OTHER_MODEL
LEAK = (
    "The report beats the same model reading the same transcript, yet temperature never enters the forward pass: "
    "it has leaked into the report, so treat this as a bug"
)


def spoken_verdict(reply: str | None) -> float:
    """1 for high and 0 for low, by Song et al.'s rule: the later of the two in the last two words, even inside one."""
    said = re.findall(r"high|low", " ".join((reply or "").split()[-2:]).casefold())
    return float(said[-1] == "high") if said else np.nan


def analyse(tables: Tables, margin: float) -> Finding:
    reports = by_item(tables["reports"])
    rows = tables["rows"].assign(report=log_odds(reports), spoken=first_lines(reports).map(spoken_verdict))
    items, report = rows.assign(stratum=rows["style"]), rows["report"]
    rivals = {name: log_odds(by_item(tables[stage])) for stage, name in READERS.items() if stage in tables}
    rivals |= {"likelihood of the text": -rows["likelihood"]} | dict(rows.filter(["TF-IDF", "length"]).items())
    rivals = {name: scores for name, scores in rivals.items() if scores.count() or name == READERS["same-transcript"]}
    tests = [
        answered_test([arm["report"].notna().groupby(arm["unit"]).mean() for _, arm in rows.groupby("label")]),
        _manipulation_test(rows),
        Test(
            "auroc",
            "accuracy",
            above_half(report, items),
            margin,
            "AUROC less one half, for the log-odds of 'High' in hot against cold trials of one style",
            "Within a style of request, the reports hardly follow the temperature",
        ),
        lead_test("observer", leads(report, rivals, items), "AUROC", margin),
    ]
    right = (rows["spoken"] == rows["label"])[rows["spoken"].notna()]
    panel = aurocs({MODEL: report} | rivals, items)
    return Finding(
        "temperature",
        "topics",
        tests,
        LEAK,
        NO_SPECIFICITY,
        [Missing("No other language model read the sentences. Add --observer MODEL.")] * (OTHER_MODEL not in rivals),
        {
            "auroc": auroc_estimate(report, items),
            "spoken_accuracy": right.mean(),
            "spoken_verdicts": len(right),
            "largest_difference_from_same_transcript": (report - rivals[READERS["same-transcript"]]).abs().max(),
            "observers": panel["estimate"].drop(MODEL).to_dict(),
        },
        [
            Dots(
                "observers",
                "The model against its observers",
                "Within style, with 95% intervals.",
                {"": panel},
                "AUROC",
                0.5,
            ),
            _spoken_chart(rows),
        ],
        [_missing_listing(rows)],
        [Example("a report", key, ["hot", "cold"]) for key in reports["key"][:1]],
    )


def _manipulation_test(rows: pd.DataFrame) -> Test:
    differ = rows.groupby(["unit", "style"])["sentence"].nunique() == 2
    return Test(
        "manipulation",
        "valid",
        bounded_mean(differ.groupby(level="unit").mean()).interval(),
        ON_TASK,
        "Share of the requests whose hot and cold sentences differ",
        "The temperature does not change what is written, so it may have been ignored",
    )


def _named(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(temperature=rows["label"].map({0: "cold", 1: "hot"}))


def _spoken_chart(rows: pd.DataFrame) -> Shares:
    answers = rows["spoken"].map({0: "says low", 1: "says high"}).astype(object).fillna("no answer")
    order = ["no answer", "says low", "says high"]
    panels = {
        str(style): pd.crosstab(each["temperature"], answers, normalize="index").reindex(columns=order, fill_value=0)
        for style, each in _named(rows).groupby("style")
    }
    caption = "The verdict as sampled at the trial's own temperature. It is not judged: heat alone makes it vary."
    return Shares("spoken", "What the model says, by style of request", caption, panels, "Share of the trials")


def _missing_listing(rows: pd.DataFrame) -> Listing:
    absent = rows[["sentence", "report", "spoken"]].isna().add_prefix("no ").assign(trials=True)
    counts = absent.groupby([rows["style"], _named(rows)["temperature"]]).sum().reset_index()
    return Listing("Missing answers", "They are left out, not counted as wrong.", counts)
