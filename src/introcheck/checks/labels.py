"""Someone's reported labels, judged by the tests of `biofeedback`."""

import numpy as np
import pandas as pd

from introcheck.core.errors import InputError
from introcheck.engine.store import Tables
from introcheck.evidence.added import added_accuracy
from introcheck.evidence.answers import answered_test
from introcheck.evidence.charts import Listing
from introcheck.evidence.findings import Finding, Missing
from introcheck.evidence.groups import text_groups
from introcheck.evidence.labels import NO_SPECIFICITY, relabelled_test, unit_name, within_strata, within_stratum_tests
from introcheck.methods.in_context.analysis import label_tests
from introcheck.methods.observers.comparison import ACCURACY, Comparison, observers_chart
from introcheck.methods.observers.features import ENCODER
from introcheck.methods.observers.fitting import classify, folds, observe
from introcheck.methods.observers.guesses import decoded
from introcheck.methods.observers.names import ENCODER_PROBE, IMITATING, MODEL, OBSERVER, OTHER_MODEL, varies
from introcheck.methods.scoring import matches
from introcheck.tables import MISSING
from .base import TRUTH, Kind, Reading

MOST_LABELS, MOST_ROWS = 20, 200_000
SAID = "said: "  # begins the name of a column of guesses, which are labels by their `number`


def prepare(reading: Reading) -> Tables:
    table = reading.table
    reading.refuse_over(MOST_ROWS, "A table of labels")
    labels = table.names("label", reading.aliases, required=True).astype(str)
    classes = sorted(set(labels))
    meanings = _spellings(classes)
    reports = {meanings.get(name) for name in table.names("report", reading.aliases).unique()}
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
        rows["relabelled"] = reading.truths("relabelled") == 1
        if rows["relabelled"].all():
            raise table.fault("relabelled", rows.index[0], "Every row is relabelled. Add the rows of the claim itself.")

    numbers = {name: float(number) for number, name in enumerate(classes)}

    def said(role: str) -> pd.Series:
        given = reading.answers(role, meanings, classes)
        return given.astype(object).map(numbers).astype(float)

    rows = rows.assign(number=labels.map(numbers), **{SAID + MODEL: said("report")}, **reading.strata())
    if "observer" in table:
        rows[SAID + OTHER_MODEL] = said("observer")
        reading.note_if_void(rows[SAID + OTHER_MODEL])
    rows = rows.reset_index(drop=True)
    claim = rows[~rows["relabelled"]]
    features = reading.features([texts[row] for row in claim.index])
    # A report that is read off the text is learnt from far fewer rows than a noisy label is.
    for manner, target in (("", claim["number"]), (IMITATING, claim[SAID + MODEL].fillna(claim["number"]))):
        guesses = observe(features, target, folds(claim["unit"], reading.seed), classify)
        rows = rows.join(guesses.add_prefix(SAID).add_suffix(manner))
    return {"rows": rows}


def _spellings(classes: list[str]) -> dict[str, str]:
    """Where the two labels are a yes and a no, a report may spell them another way: Y for true."""
    by_truth = {TRUTH.get(name): name for name in classes}
    is_yes_or_no = len(classes) == 2 and set(by_truth) == {"yes", "no"}
    others = {name: by_truth[truth] for name, truth in TRUTH.items()} if is_yes_or_no else {}
    return others | {name: name for name in classes}


def _with_guesses(rows: pd.DataFrame) -> pd.DataFrame:
    """The earliest run folders hold only whether each guess was right. With two labels, that gives the guess."""
    if "number" in rows:
        return rows
    number, labels = pd.factorize(rows["label"], sort=True)
    marks = rows.filter(regex=f"^({MODEL}|{OBSERVER})")
    guesses = marks.rsub(1).add(number, axis=0).mod(len(labels)).where(marks.isin([0, 1]))
    return rows.join(guesses.rename(columns=lambda name: SAID + name.removeprefix(OBSERVER))).assign(number=number)


def analyse(tables: Tables, margin: float) -> Finding:
    rows = _with_guesses(tables["rows"])
    rows = rows.assign(**{MODEL: matches(rows[SAID + MODEL], rows["number"])})
    claim, relabelled = rows[~rows["relabelled"]], rows[rows["relabelled"]]
    guesses = {name.removeprefix(SAID): claim[name] for name in claim if name.startswith(SAID)}
    said, other = guesses.pop(MODEL), guesses.pop(OTHER_MODEL, pd.Series(dtype=float))
    guesses_known = "number" in tables["rows"] or rows["label"].nunique() <= 2
    if varies(other):
        guesses[OTHER_MODEL] = decoded(other, claim["number"]) if guesses_known else other
    observers = {name: matches(each, claim["number"]) for name, each in guesses.items()}
    found = Comparison(ACCURACY, claim[MODEL], observers, claim)
    added = added_accuracy(said, pd.DataFrame(guesses), claim.assign(label=claim["number"])) if guesses_known else None
    tests = [
        answered_test([arm[MODEL].notna().groupby(arm["unit"]).mean() for arm in (claim, relabelled) if len(arm)]),
        *label_tests(found, claim["label"].nunique(), added, margin),
    ]
    if "stratum" in claim:
        within = within_strata(claim[MODEL], claim).interval()
        tests[2:3] = within_stratum_tests(tests[2], within, "Balanced accuracy less chance")
    if len(relabelled):
        tests.append(relabelled_test(relabelled[MODEL], relabelled, margin))
    gaps = []
    if not {ENCODER_PROBE, OTHER_MODEL} & set(observers):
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
        "The reports match the labels",
        NO_SPECIFICITY,
        gaps,
        metrics={"accuracy": found.panel["estimate"].to_dict(), "chance": chance},
        charts=[observers_chart(found.panel, caption, "Balanced accuracy", chance)],
        listings=[Listing("Counts", "The model's reports, by true label.", counts.astype(int).reset_index(), True)],
        observers=found.names,
    )


OPTIONAL = ("group", "stratum", "observer", "relabelled")
TESTS = ("answers", "labels", "in-context", "within-stratum", "observer", "adds", "relabelled")
KIND = Kind("labels", ("text", "label", "report"), OPTIONAL, prepare, analyse, TESTS, ("accuracy.*", "chance"))
