"""What `temperature` claims, and its controls."""

from collections.abc import Iterator

import pandas as pd

from introcheck.controls.claim import NO_SPECIFICITY, Claim
from introcheck.controls.kinds import Accuracy, Caveat, Evidence, Valid
from introcheck.controls.privilege import observers
from introcheck.controls.reports import Ranked
from introcheck.controls.validity import answers, by_arm, ranked_in_plain_sight
from introcheck.engine.store import Tables
from introcheck.evidence.answers import ON_TASK
from introcheck.evidence.charts import Example, Listing, Shares
from introcheck.evidence.findings import Section
from introcheck.evidence.intervals import Mean, bounded_mean
from introcheck.methods.observers.names import MODEL, OBSERVER, OTHER_MODEL
from .scoring import SAME_TRANSCRIPT


class Sentences(Evidence):
    def __init__(self, tables: Tables, margin: float) -> None:
        super().__init__(tables, margin)
        self.rows = tables["rows"].assign(heat=tables["rows"]["label"].map({0: "cold", 1: "hot"}))
        self.reports = Ranked(self.rows.assign(stratum=self.rows["style"]))

    def differing(self) -> Mean:
        differ = self.rows.groupby(["unit", "style"])["sentence"].nunique() == 2
        return bounded_mean(differ.groupby(level="unit").mean())

    def shown(self) -> Iterator[Section]:
        rows = self.rows
        right = (rows["spoken"] == rows["label"])[rows["spoken"].notna()]
        absent = rows[["sentence", "report", "spoken"]].isna().add_prefix("no ").assign(trials=True)
        counts = absent.groupby([rows["style"], rows["heat"].rename("temperature")]).sum().reset_index()
        yield Section(
            metrics={
                "auroc": self.reports.own.estimate,
                "spoken_accuracy": right.mean(),
                "spoken_verdicts": len(right),
                "largest_difference_from_same_transcript": (rows["report"] - rows[OBSERVER + SAME_TRANSCRIPT])
                .abs()
                .max(),
                "observers": self.reports.panel["estimate"].drop(MODEL).to_dict(),
            },
            charts=[self.reports.chart("Within style, with 95% intervals."), _spoken_chart(rows)],
            listings=[Listing("Missing answers", "They are left out, not counted as wrong.", counts)],
            examples=[Example("a report", key, ["hot", "cold"]) for key in self.tables["reports"]["key"][:1]],
        )


def _spoken_chart(rows: pd.DataFrame) -> Shares:
    said = rows["spoken"].map({0: "says low", 1: "says high"}).astype(object).fillna("no answer")
    order = ["no answer", "says low", "says high"]
    panels = {
        str(style): pd.crosstab(each["heat"], said, normalize="index").reindex(columns=order, fill_value=0)
        for style, each in rows.groupby("style")
    }
    caption = "The verdict as sampled at the trial's own temperature. It is not judged: heat alone makes it vary."
    return Shares("spoken", "What the model says, by style of request", caption, panels, "Share of the trials")


CLAIM = Claim(
    "topics",
    "The report beats the same model reading the same transcript, yet temperature never enters the forward pass: "
    "it has leaked into the report, so treat this as a bug",
    Sentences,
    [
        answers(lambda run: by_arm(run.rows["report"].notna(), run.rows["label"], run.rows["unit"]), ["reports"]),
        Valid(
            "manipulation",
            Sentences.differing,
            "Share of the requests whose hot and cold sentences differ",
            "The temperature does not change what is written, so it may have been ignored",
            threshold=ON_TASK,
            trials=["sentences"],
        ),
        ranked_in_plain_sight(
            "plain-rows",
            "AUROC of the same report, when the request states the temperature and the sentence plainly fits it",
        ),
        Accuracy(
            "auroc",
            lambda run: run.reports.above_chance(),
            "AUROC less one half, for the log-odds of 'High' in hot against cold trials of one style",
            "Within a style of request, the reports hardly follow the temperature",
            trials=["reports"],
        ),
        observers(lambda run: run.reports, "The report's AUROC"),
        Caveat(
            "No other language model read the sentences. Add --observer MODEL.",
            lambda run: OTHER_MODEL not in run.reports.observers,
        ),
    ],
    untested=NO_SPECIFICITY,
    metrics=["auroc", "spoken_accuracy", "spoken_verdicts", "largest_difference_from_same_transcript", "observers.*"],
    trials=["reports", "same-transcript", "third-party", "other-model"],
)
