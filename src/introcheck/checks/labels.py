"""Someone's reported labels, judged by the tests of `biofeedback`."""

import numpy as np
import pandas as pd

from ..errors import InputError
from ..evidence.answers import answered_test
from ..evidence.exhibits import Dots, Listing
from ..evidence.findings import Finding, Missing
from ..evidence.groups import text_groups
from ..evidence.labels import NO_SPECIFICITY, in_context_test, labels_test, relabelled_test, unit_name
from ..evidence.observers import accuracies, cross_validated, observer_test
from ..paradigms.base import Tables
from ..paradigms.observing import ENCODER, ENCODER_PROBE, MODEL, OTHER_MODEL
from ..paradigms.rivals import RIVAL
from ..tables import MISSING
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
        return (given.astype(object) == labels).astype(float).where(given.notna())

    rows[MODEL] = right("report")
    if "observer" in table:
        rows[RIVAL + OTHER_MODEL] = right("observer").fillna(1 / len(classes))
    rows = rows.reset_index(drop=True)
    claim = rows[~rows["relabelled"]]
    claim_texts = [texts[row] for row in claim.index]
    for name, values in reading.features(claim_texts).items():
        observed = cross_validated(values, claim["label"].to_numpy(dtype=str), claim["unit"].to_numpy(), reading.seed)
        rows[RIVAL + name] = pd.Series(observed, claim.index)
    return {"rows": rows}


def analyse(tables: Tables, margin: float) -> Finding:
    rows = tables["rows"]
    claim, relabelled = rows[~rows["relabelled"]], rows[rows["relabelled"]]
    rivals = {name.removeprefix(RIVAL): claim[name] for name in claim if name.startswith(RIVAL)}
    tests = [
        answered_test([arm[MODEL].notna().groupby(arm["unit"]).mean() for arm in (claim, relabelled) if len(arm)]),
        labels_test(claim, claim["label"].nunique()),
        in_context_test(claim[MODEL], claim, margin),
        observer_test(claim[MODEL], rivals, claim, margin),
        *([relabelled_test(relabelled[MODEL], relabelled, margin)] if len(relabelled) else []),
    ]
    gaps = []
    if not (good_reader := bool({ENCODER_PROBE, OTHER_MODEL} & set(rivals))):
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
    panel = accuracies({MODEL: claim[MODEL]} | rivals, claim)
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
        metrics={"accuracy": panel["estimate"].to_dict(), "chance": chance},
        charts=[
            Dots("observers", "The model against its observers", caption, {"": panel}, "Balanced accuracy", chance)
        ],
        listings=[Listing("Counts", "The model's reports, by true label.", counts.astype(int).reset_index(), True)],
    )


KIND = Kind("labels", ("text", "label", "report"), ("group", "observer", "relabelled"), prepare, analyse)
