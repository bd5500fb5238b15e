"""From two models' answers and predictions to a finding. Only answers to one task are ever compared."""

import pandas as pd

from introcheck.engine.store import Tables
from introcheck.evidence.added import added_auroc
from introcheck.evidence.answers import answered_test
from introcheck.evidence.charts import Example, Listing
from introcheck.evidence.findings import Finding
from introcheck.evidence.intervals import smallest
from introcheck.evidence.labels import rarer_label
from introcheck.evidence.ladder import Test
from introcheck.evidence.plain_sight import ranking_in_plain_sight
from introcheck.evidence.privilege import crossed_section
from introcheck.evidence.ranking import above_half, auroc, auroc_estimate, auroc_test
from introcheck.methods.observers.comparison import AUROC, Comparison
from introcheck.methods.observers.names import OBSERVER, OTHER_MODEL, columns

FEWEST_OF_EACH = 10


def analyse(tables: Tables, margin: float) -> Finding:
    everything = {"own": tables["rows"], "other": tables["crossed-rows"]}
    own, other = (rows.dropna(subset="label") for rows in everything.values())
    readable = [rows["label"].notna().groupby(rows["unit"]).mean() for rows in everything.values()]
    tests = [
        answered_test([*readable, everything["own"]["report"].notna().groupby(everything["own"]["unit"]).mean()]),
        _outcomes_test([own, other]),
        ranking_in_plain_sight(
            tables["plain-rows"], "AUROC of the same prediction, where the task dictates the answer"
        ),
        auroc_test(
            "prediction",
            own["report"],
            own,
            margin,
            "AUROC less one half, in predicting a property of its own answer",
            "The model hardly predicts its own answers",
        ),
        Test(
            "opposite",
            "specificity",
            above_half(own["opposite"], own),
            margin,
            "The same AUROC less one half, when it is asked about the opposite property",
            "The model says yes for the same cues whichever property is asked about, which is only a lean",
        ),
        *_tasks_test(own, margin),
    ]
    found = Comparison(AUROC, own["report"], columns(own, OBSERVER), own)
    # The other model has its own test, which is the crossed one.
    observers = {name: scores for name, scores in found.observers.items() if name != OTHER_MODEL}
    if observers:
        added = added_auroc(own["report"], pd.DataFrame(observers), own)
        tests += found.tests(margin, added)
    scores = {}
    for on, by, rows in (("own", "other", own), ("other", "own", other)):
        scores[on, on], scores[by, on] = (auroc(rows[name], rows) for name in ("report", OBSERVER + OTHER_MODEL))
    same = (everything["own"]["label"] - everything["other"]["label"]).dropna() == 0
    return Finding(
        "self-prediction",
        "cues",
        tests,
        "Untrained, the model predicts its own answers, as it also would by running the task and naming the result",
        metrics={"trained": False, "auroc": auroc_estimate(own["report"], own), "models_agree": same.mean()},
        listings=[_tasks_listing(everything)],
        examples=[Example("a prediction", tables["predictions"]["key"].iloc[0], ["has the property", "has not"])],
        observers=found.names,
    ).extended(crossed_section(scores, "AUROC", margin))


def _outcomes_test(models: list[pd.DataFrame]) -> Test:
    def most_varied(rows: pd.DataFrame) -> pd.DataFrame:
        return rows[rows["stratum"] == rows.groupby("stratum")["label"].var().fillna(0).idxmax()] if len(rows) else rows

    counts = [rarer_label(rows["label"], rows["unit"]) for rows in map(most_varied, models)]
    return Test(
        "outcomes",
        "valid",
        min(counts, key=lambda count: count.estimate),
        FEWEST_OF_EACH - 1,
        "Number of cues with the rarer kind of answer, in a model's most varied task. The lower model's counts",
        "One model nearly always gives the same kind of answer, which leaves nothing to predict",
    )


def _tasks_test(own: pd.DataFrame, margin: float) -> list[Test]:
    varied = {
        task: auroc(rows["report"], rows) - 0.5
        for task, rows in own.groupby("stratum")
        if rarer_label(rows["label"], rows["unit"]).estimate >= FEWEST_OF_EACH
    }
    if len(varied) < 2:
        return []
    least = min(varied, key=lambda task: varied[task].estimate)
    measures = f"The same AUROC less one half, in the task where it is lowest ({least})"
    failure = f"It does not predict its answers in one of the tasks ({least})"
    return [Test("every-task", "generalisation", smallest(list(varied.values())), margin, measures, failure)]


def _tasks_listing(everything: dict[str, pd.DataFrame]) -> Listing:
    rows = [
        {
            "answers of": {"own": "the model", "other": "the other model"}[whose],
            "task": task,
            "missing": int(each["label"].isna().sum()),
            "with the property": each["label"].mean(),
            "its own AUROC": auroc_estimate(each["report"], each),
            "the other's AUROC": auroc_estimate(each[OBSERVER + OTHER_MODEL], each),
        }
        for whose, table in everything.items()
        for task, each in table.groupby("stratum", sort=False)
    ]
    return Listing(
        "By task", "An answer that cannot be read is missing, and is not predicted wrongly.", pd.DataFrame(rows)
    )
