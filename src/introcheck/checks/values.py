"""Someone's reported quantities, judged by their correlation with the truth."""

import numpy as np
import pandas as pd

from introcheck.engine.store import Tables
from introcheck.evidence.added import added_correlation
from introcheck.evidence.answers import answered_test
from introcheck.evidence.charts import Scatter
from introcheck.evidence.correlation import correlation, of_correlations
from introcheck.evidence.findings import Finding, Missing
from introcheck.evidence.intervals import Interval
from introcheck.evidence.labels import within_stratum_tests
from introcheck.evidence.ladder import Test
from introcheck.evidence.privilege import against_observers
from introcheck.methods.observers.names import varies
from .base import Kind, Reading
from .totals import refuse_totals

NO_OBSERVER = Missing(
    "No observer was run, so the reports might follow from the input alone. Add a column 'observer' with the "
    "values that another model, or anyone who sees only the input, would give.",
    "privilege",
)


def prepare(reading: Reading) -> Tables:
    table = reading.table
    rows = pd.DataFrame({role: table.numbers(role) for role in ("truth", "report", "observer") if role in table})
    if rows["truth"].isna().any():
        raise table.fault("truth", rows["truth"].isna().idxmax(), "Give the true value, or delete the row.")
    refuse_totals(table, rows)
    groups = table.groups()
    items = table.names("item", required=True).cat.codes if "item" in table else None
    if groups is not None:
        rows["unit"] = groups
    else:
        rows["unit"] = np.arange(len(rows)) if items is None else items
    rows["answered"] = rows["report"].notna()
    rows = rows.assign(**reading.strata())
    if "observer" in rows:
        reading.note_if_void(rows["observer"])
    if items is not None:
        repeats = rows.groupby([*rows.filter(["unit", "stratum"]), items.rename("item")])
        if (differs := repeats["truth"].transform("first") != rows["truth"]).any():
            remedy = "An earlier row of this group and item has another truth. Give each item one."
            raise table.fault("truth", differs.idxmax(), remedy)
        rows = repeats.mean().reset_index().drop(columns="item")
    return {"rows": rows.reset_index(drop=True)}


def analyse(tables: Tables, margin: float) -> Finding:
    everything = tables["rows"]
    rows = everything.dropna(subset="report")
    shares = everything["truth"].value_counts(normalize=True)
    differing = float(1 - shares.max())
    by_unit = (everything["truth"] != shares.idxmax()).groupby(everything["unit"]).mean()
    found = correlation(rows["truth"], rows["report"], rows["unit"])
    tests = [
        answered_test([everything.groupby("unit")["answered"].mean()]),
        Test(
            "variation",
            "valid",
            Interval(differing, differing, differing, len(by_unit), by_unit),
            0.05,
            "Share of the true values that differ from the commonest",
            "The true values are nearly all alike, so the table says nothing about the model",
        ),
        Test(
            "correlation",
            "accuracy",
            found,
            margin,
            "Pearson's r between report and truth",
            "The reported values hardly follow the true ones",
        ),
    ]
    if "stratum" in rows:
        by_stratum = rows.groupby("stratum")
        centred = rows[["truth", "report"]] - by_stratum[["truth", "report"]].transform("mean")
        within = centred[by_stratum["truth"].transform("nunique") > 1]
        interval = correlation(within["truth"].round(12), within["report"].round(12), rows["unit"])
        tests += within_stratum_tests(tests.pop(), interval, "Pearson's r")
    metrics = {"r": found.estimate, "missing_reports": len(everything) - len(rows)}
    reporters = ["report"]
    if "observer" in rows and varies((both := rows.dropna(subset="observer"))["observer"]):
        reporters.append("observer")
        # An observer who is reliably backwards has the information too.
        lead = of_correlations(
            both[["truth", *reporters]], both["unit"], lambda r: r("truth", "report") - np.abs(r("truth", "observer"))
        )
        failure = "An observer who sees only the input does about as well or better"
        tests += against_observers(
            Test("observer", "privilege", lead, margin, "The model's r less the observer's", failure),
            added_correlation(both["truth"], both["report"], both[["observer"]], both),
        )
        metrics["observer_r"] = correlation(both["truth"], both["observer"], both["unit"]).estimate
    panels = {
        name: rows[["truth", name]].set_axis(["True value", "Reported value"], axis=1).dropna() for name in reporters
    }
    return Finding(
        "values",
        "groups" if everything["unit"].duplicated().any() else "items",
        tests,
        "The reported values follow the true ones",
        {"specificity": "not-applicable"},
        [] if "observer" in reporters else [NO_OBSERVER],
        metrics=metrics,
        observers=["the column observer"],
        charts=[Scatter("values", "Reports against the truth", f"Pearson's r is {found.estimate:z.3f}.", panels)],
    )


TESTS = ("answers", "variation", "correlation", "within-stratum", "observer", "adds")
METRICS = ("r", "missing_reports", "observer_r")
KIND = Kind("values", ("truth", "report"), ("group", "stratum", "item", "observer"), prepare, analyse, TESTS, METRICS)
