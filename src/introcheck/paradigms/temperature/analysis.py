"""From the temperature tables to a finding."""

import pandas as pd

from introcheck.engine.store import Tables
from introcheck.evidence.added import added_auroc
from introcheck.evidence.answers import ON_TASK, answered_test
from introcheck.evidence.charts import Example, Listing, Shares
from introcheck.evidence.findings import Finding, Missing
from introcheck.evidence.intervals import bounded_mean
from introcheck.evidence.labels import NO_SPECIFICITY
from introcheck.evidence.ladder import Test
from introcheck.evidence.plain_sight import ranking_in_plain_sight
from introcheck.evidence.ranking import auroc_estimate, auroc_test
from introcheck.methods.observers.comparison import AUROC, Comparison, observers_chart
from introcheck.methods.observers.names import LENGTH, MODEL, OBSERVER, OTHER_MODEL, TFIDF, columns
from .scoring import SAME_TRANSCRIPT

NO_OTHER_MODEL = Missing("No other language model read the sentences. Add --observer MODEL.")
IN_PLAIN_SIGHT = "AUROC of the same report, when the request states the temperature and the sentence plainly fits it"
LEAK = (
    "The report beats the same model reading the same transcript, yet temperature never enters the forward pass: "
    "it has leaked into the report, so treat this as a bug"
)


def analyse(tables: Tables, margin: float) -> Finding:
    rows = tables["rows"]
    items, report = rows.assign(stratum=rows["style"]), rows["report"]
    observers = {SAME_TRANSCRIPT: rows[OBSERVER + SAME_TRANSCRIPT]} | columns(rows, OBSERVER)
    observers |= dict(rows.filter([TFIDF, LENGTH]).dropna(axis=1, how="all").items())
    found = Comparison(AUROC, report, observers, items)
    tests = [
        answered_test([arm["report"].notna().groupby(arm["unit"]).mean() for _, arm in rows.groupby("label")]),
        _manipulation_test(rows),
        *([ranking_in_plain_sight(tables["plain-rows"], IN_PLAIN_SIGHT)] if "plain-rows" in tables else []),
        auroc_test(
            "auroc",
            report,
            items,
            margin,
            "AUROC less one half, for the log-odds of 'High' in hot against cold trials of one style",
            "Within a style of request, the reports hardly follow the temperature",
        ),
        *found.tests(margin, added_auroc(report, pd.DataFrame(observers), items)),
    ]
    right = (rows["spoken"] == rows["label"])[rows["spoken"].notna()]
    return Finding(
        "temperature",
        "topics",
        tests,
        LEAK,
        NO_SPECIFICITY,
        [] if OTHER_MODEL in observers else [NO_OTHER_MODEL],
        {
            "auroc": auroc_estimate(report, items),
            "spoken_accuracy": right.mean(),
            "spoken_verdicts": len(right),
            "largest_difference_from_same_transcript": (report - observers[SAME_TRANSCRIPT]).abs().max(),
            "observers": found.panel["estimate"].drop(MODEL).to_dict(),
        },
        [observers_chart(found.panel, "Within style, with 95% intervals.", "AUROC", 0.5), _spoken_chart(rows)],
        [_missing_listing(rows)],
        [Example("a report", key, ["hot", "cold"]) for key in tables["reports"]["key"][:1]],
        observers=found.names,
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
