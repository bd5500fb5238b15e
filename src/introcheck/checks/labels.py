"""Someone's reported labels, judged by the tests of `biofeedback`."""

import numpy as np
import pandas as pd

from introcheck.core.errors import InputError
from introcheck.engine.store import Tables
from introcheck.evidence.answers import answered_test
from introcheck.evidence.charts import Listing
from introcheck.evidence.findings import Finding, Missing
from introcheck.evidence.groups import text_groups
from introcheck.evidence.labels import NO_SPECIFICITY, relabelled_test, unit_name
from introcheck.methods.in_context.analysis import label_tests
from introcheck.methods.observers.comparison import ACCURACY, Comparison, observers_chart
from introcheck.methods.observers.features import ENCODER
from introcheck.methods.observers.fitting import classify, folds, observe
from introcheck.methods.observers.names import ENCODER_PROBE, MODEL, OBSERVER, OTHER_MODEL
from introcheck.methods.scoring import matches
from introcheck.tables import MISSING
from .base import TRUTH, Kind, Reading

MOST_LABELS, MOST_ROWS = 20, 200_000


def prepare(reading: Reading) -> Tables:
    table = reading.table
    if len(table.cells) > MOST_ROWS:
        raise InputError(f"A table of labels may have {MOST_ROWS:,} rows, and this has more. Take a sample.")
    labels = table.names("label", reading.aliases, required=True).astype(str)
    reports = set(table.names("report", reading.aliases))
    classes = sorted(set(labels))
    if len(classes) > MOST_LABELS:
        raise InputError(
            f"Column {table.columns['label']!r} has {len(classes):,} different labels, past the limit of "
            f"{MOST_LABELS}. If they are quantities, use --map truth={table.columns['label']}."
        )
    stray = ~labels.isin(reports) & (labels.isin(MISSING) | ~labels.duplicated(keep=False))
    if stray.any():
        raise table.fault(
            "label", stray.idxmax(), "No report has that label: is it a slip? Mend it, or delete the row."
        )
    texts = table.text("text", required=True).astype(str).tolist()
    rows = pd.DataFrame({"label": labels, "unit": text_groups(texts, table.groups()), "relabelled": False})
    if "relabelled" in table:
        rows["relabelled"] = reading.answers("relabelled", TRUTH, ["true", "false"]) == "yes"
        if rows["relabelled"].all():
            raise table.fault("relabelled", rows.index[0], "Every row is relabelled. Add the rows of the claim itself.")

    def right(role: str) -> pd.Series:
        given = reading.answers(role, dict(zip(classes, classes, strict=True)), classes)
        return matches(given.astype(object), labels)

    rows[MODEL] = right("report")
    if "observer" in table:
        rows[OBSERVER + OTHER_MODEL] = right("observer").fillna(1 / len(classes))
    rows = rows.reset_index(drop=True)
    claim = rows[~rows["relabelled"]]
    claim_texts = [texts[row] for row in claim.index]
    splits = folds(claim["unit"], reading.seed)
    rows = rows.join(observe(reading.features(claim_texts), claim["label"], splits, classify).add_prefix(OBSERVER))
    return {"rows": rows}


def analyse(tables: Tables, margin: float) -> Finding:
    rows = tables["rows"]
    claim, relabelled = rows[~rows["relabelled"]], rows[rows["relabelled"]]
    observers = {name.removeprefix(OBSERVER): claim[name] for name in claim if name.startswith(OBSERVER)}
    found = Comparison(ACCURACY, claim[MODEL], observers, claim)
    tests = [
        answered_test([arm[MODEL].notna().groupby(arm["unit"]).mean() for arm in (claim, relabelled) if len(arm)]),
        *label_tests(found, claim["label"].nunique(), margin),
        *([relabelled_test(relabelled[MODEL], relabelled, margin)] if len(relabelled) else []),
    ]
    gaps = []
    if not (good_reader := bool({ENCODER_PROBE, OTHER_MODEL} & set(observers))):
        gaps.append(
            Missing(
                "Only observers of words and length were tried, and a model can beat those by reading well. Add a "
                f"column 'observer' with another model's labels for the same texts, or --encoder {ENCODER}."
            )
        )
    if relabelled.empty:
        gaps.append(
            Missing(
                "No relabelled axis was run. Repeat the experiment with labels from a probe fitted to permuted "
                "labels, and add those rows with a column 'relabelled' set to true."
            )
        )
    counts = claim.groupby("label")[MODEL].agg(rows="size", right="sum", missing=lambda right: right.isna().sum())
    caption = "With 95% intervals. Observers are cross-validated on the text, and never split a group."
    chance = 1 / claim["label"].nunique()
    return Finding(
        "labels",
        unit_name(claim.assign(item=np.arange(len(claim))), "texts"),
        tests,
        "The reports match the labels better than any observer of the text that was tried"
        + ("" if good_reader else ", though those saw only words and length"),
        NO_SPECIFICITY,
        gaps,
        metrics={"accuracy": found.panel["estimate"].to_dict(), "chance": chance},
        charts=[observers_chart(found.panel, caption, "Balanced accuracy", chance)],
        listings=[Listing("Counts", "The model's reports, by true label.", counts.astype(int).reset_index(), True)],
    )


KIND = Kind("labels", ("text", "label", "report"), ("group", "observer", "relabelled"), prepare, analyse)
