"""From each reader's errors on held-out documents to a finding."""

import pandas as pd

from introcheck.core.options import MARGIN
from introcheck.engine.store import Tables
from introcheck.evidence.answers import answered_test
from introcheck.evidence.charts import Dots, Listing, estimates
from introcheck.evidence.findings import Finding, Missing
from introcheck.evidence.intervals import Interval, share_of
from introcheck.evidence.ladder import Test
from introcheck.evidence.plain_sight import plain_sight_test
from introcheck.evidence.privilege import against_observers

READERS = {
    "own": "explanations",
    "start": "the same, before the reward",
    "shuffled": "of shuffled states",
    "unquoted": "with the input's words masked",
    "independent": "to an independent reconstructor",
    "source": "source text of equal length",
    "template": "the warm start's descriptions",
    "centroid": "nearest of 32 centroids",
}
DECODING = "a trained copy decodes the state here, which shows nothing of the model's own access to it"
NO_REWARD = Missing("No step was taken on the reconstruction reward, so this is the warm start alone. Set `rounds`.")
BLENDS = ("both", "source, at its best")  # the earliest run folders lack them
SHOWN = 8


def analyse(tables: Tables, margin: float) -> Finding:
    rows, rounds = tables["rows"], tables["rounds"]
    by_unit = rows.groupby("unit")[list(rows.filter(["variance", *READERS, *BLENDS]))].sum()

    def gain(reader: str, over: str = "variance") -> Interval:
        """As a share of the variance. Over the mean state, that is the variance explained."""
        return share_of(by_unit[over] - by_unit[reader], by_unit["variance"], least=-1).interval()

    def test(name: str, rung: str, interval: Interval, measures: str, failure: str) -> Test:
        return Test(name, rung, interval, margin, measures, failure)

    tests = [
        answered_test([rows["explanation"].notna().groupby(rows["unit"]).mean()]),
        plain_sight_test(
            gain("template"), "Variance explained from descriptions that are written from the text itself", MARGIN
        ),
        test(
            "shuffled",
            "accuracy",
            gain("own", over="shuffled"),
            "Variance explained on held-out documents, less that when the verbaliser is given another document's state",
            "The explanations say hardly more of their own state than of any other",
        ),
        test(
            "variance-explained",
            "accuracy",
            gain("own"),
            "Share of the held-out states' variance that is recovered from their explanations",
            "The explanations recover little of the states",
        ),
        *against_observers(
            test(
                "source-text",
                "privilege",
                gain("own", over="source"),
                "That share, less the one of a reconstructor given as many characters of the source text",
                "As much source text gives the state about as well or better",
            ),
            gain(*BLENDS) if "both" in rows else None,
        ),
        test(
            "quoting",
            "specificity",
            gain("unquoted"),
            "Variance explained when each word that the source text holds is masked",
            "Without the words that they quote from the input, the explanations recover little",
        ),
        test(
            "private-code",
            "specificity",
            gain("independent"),
            "Variance explained by a reconstructor that was trained apart, and never on the verbaliser's output",
            "Only the verbaliser's own partner makes much of the explanations, so they may be a private code",
        ),
    ]
    metrics = {
        "variance_explained": gain("own").estimate,
        "variance_explained_before_the_reward": gain("start").estimate,
        "retrieval": rows["retrieved"].mean(),
        "retrieval_by_chance": (1 / rows["candidates"]).mean(),
        "variance": rows["variance"].mean(),
        "words_quoted": rows["quoted"].mean(),
        "characters": int(rows["length"][0]),
        "layer": int(tables["verbaliser"]["layer"][0]),
        "sampled_error_by_round": rounds["error"].round(3).tolist(),
    }
    panel = estimates({title: gain(name) for name, title in READERS.items()})
    return Finding(
        "autoencoder",
        "documents",
        tests,
        "The explanations recover the state with quoted words masked, and to a reconstructor that was trained apart",
        gaps=[] if len(rounds) else [NO_REWARD],
        metrics=metrics,
        observers=["a reconstructor of the source text"],
        charts=[
            Dots(
                "readers",
                "What each text recovers",
                "Held-out documents, with 95% intervals.",
                {"": panel},
                "Variance explained",
                0,
            )
        ],
        listings=[_listing(rows)],
        fine_tuned=True,
        caveat=DECODING,
    )


def _listing(rows: pd.DataFrame) -> Listing:
    shown = rows.drop_duplicates("unit").head(SHOWN)[["text", "explanation"]]
    return Listing(
        "Explanations", "The first held-out documents. Each state is that after the text's last token.", shown
    )
