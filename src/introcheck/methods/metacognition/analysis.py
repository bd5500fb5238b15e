"""From a table of answers and confidences to a finding."""

from collections.abc import Mapping
from dataclasses import asdict

import pandas as pd

from introcheck.engine.store import Tables
from introcheck.evidence.added import added_auroc
from introcheck.evidence.answers import answered_test
from introcheck.evidence.charts import Example
from introcheck.evidence.findings import Finding, Missing, Section
from introcheck.evidence.intervals import Interval
from introcheck.evidence.labels import NO_SPECIFICITY, rarer_label, unit_name, within_stratum_tests
from introcheck.evidence.ladder import Test
from introcheck.evidence.metad import FEWEST_TRIALS, LEAST_D_PRIME, MEASURES, sensitivity
from introcheck.evidence.plain_sight import ranking_in_plain_sight
from introcheck.evidence.privilege import crossed_section
from introcheck.evidence.ranking import above_half, auroc, auroc_estimate, auroc_test
from introcheck.methods.observers.comparison import AUROC, Comparison, observers_chart
from introcheck.methods.observers.features import missing_encoder
from introcheck.methods.observers.names import ENCODER_PROBE, OBSERVER, OTHER_MODEL, PEER, PEERS, columns
from .rows import SIGNAL, SIGNAL_LABELS
from .usefulness import usefulness

FEWEST_OF_EACH = 10
OTHER_ASK = {"p-true": "stated", "stated": "p-true", "verbal": "p-true"}
NO_OBSERVER = Missing(
    "No observer was run, so confidence might follow from the question alone. Add a column 'text' with the "
    "questions, or 'observer' with another model's confidence in the same answers.",
    "privilege",
)
NO_OTHER_MODEL = Missing(
    "No other language model judged the same answers in a way that varies, and a good reader can often spot an error. "
    "Add --observer MODEL to an audit, for a crossed test. To a table, add a column 'observer', or other models' "
    "rows with --by."
)
PEERS_TELL = Missing(
    "The other models tell so much of which answers are right that even a private signal could add little. "
    "Give more questions, harder ones, or only models of like skill.",
    "privilege",
    to_fail=True,
)


def analyse(tables: Tables, margin: float) -> Finding:
    everything, about = tables["rows"], tables["about"].iloc[0]
    judged = about["judged"]
    usable = everything[["correct", SIGNAL + judged]].notna().all(axis=1)
    rows = everything[usable]
    kinds = rows.assign(label=rows["correct"])
    items, report = kinds.drop(columns="stratum", errors="ignore"), rows[SIGNAL + judged]
    found = Comparison(AUROC, report, columns(rows, OBSERVER), items)
    observers = found.observers
    tests = [
        answered_test([usable.groupby(everything["unit"]).mean()]),
        _outcomes_test(rows),
        *_plain_sight_tests(tables),
    ]
    overall = _auroc_test(everything, judged, margin)
    if "stratum" in kinds:
        tests += within_stratum_tests(overall, above_half(report, kinds), "The same AUROC less one half")
    else:
        tests.append(overall)
    if observers:
        tests += found.tests(margin, _added(report, observers, kinds))
    if "answer" in rows:
        tests.append(_within_answer_test(report, items, margin))
    if SIGNAL + OTHER_ASK.get(judged, "") in rows:
        tests.append(_other_ask_test(items, OTHER_ASK[judged], margin))
    panel = AUROC.panel(
        {f"the model: {SIGNAL_LABELS[name]}": each for name, each in columns(rows, SIGNAL).items()} | dict(observers),
        items,
    )
    caption = f"With 95% intervals. The report that is judged is {judged}. Observers are cross-validated."
    pairs = tables.get("pair-rows")
    metacognition = {} if pairs is None else sensitivity(pairs["stimulus"], pairs["response"], pairs["confidence"])
    finding = Finding(
        "confidence",
        unit_name(everything.assign(item=everything.index), "questions"),
        tests,
        f"The model's confidence ({judged}) tells right answers from wrong ones",
        NO_SPECIFICITY,
        [*_too_little_left(tests, observers, kinds), *_gaps(tables, observers, metacognition)],
        {
            "report": judged,
            "questions_offered": int(about["offered"]),
            "questions_asked": len(everything),
            "missing_answers": int(everything["correct"].isna().sum()),
            "missing_reports": int((everything["correct"].notna() & ~usable).sum()),
            "accuracy": everything["correct"].mean(),
            "auroc2": auroc_estimate(report, items),
            **{name: metacognition.get(name, float("nan")) for name in MEASURES},
            "observers": panel["estimate"][list(observers)].to_dict(),
            "leads": {name: asdict(lead.interval()) for name, lead in found.leads.items()},
        },
        [observers_chart(panel, caption, "Type-2 AUROC", 0.5, title="Who can tell right from wrong")],
        examples=_examples(tables, judged),
        observers=found.names,
    )
    if "crossed-rows" in tables:
        finding = finding.extended(_crossed(kinds, tables["crossed-rows"], judged, margin))
    return finding.extended(usefulness(everything, judged))


def _added(report: pd.Series, observers: Mapping[str, pd.Series], items: pd.DataFrame) -> Interval:
    """Where another model skipped a question, the others stand in for it. Or few rows would have them all."""
    scores = pd.DataFrame(observers)
    peers = [name for name in scores if name.startswith(PEER) and PEERS in scores]
    return added_auroc(report, scores.fillna(dict.fromkeys(peers, scores.get(PEERS))), items, by_rank=peers)


def _too_little_left(tests: list[Test], observers: Mapping[str, pd.Series], items: pd.DataFrame) -> list[Missing]:
    """Strong models nearly give the key, and then even a wholly private report adds less than the margin.

    So against other models, `adds` fails the rung only if it is under the margin on the scale of what they leave.
    """
    adds = next((test for test in tests if test.name == "adds" and test.status == "fail"), None)
    if not adds or not any(name == PEERS or name.startswith(PEER) for name in observers):
        return []
    left = _added(items["label"], observers, items).estimate / 0.5  # by a report that is always right
    return [] if adds.high < adds.margin * left else [PEERS_TELL]


def _plain_sight_tests(tables: Tables) -> list[Test]:
    if "plain-rows" not in tables:
        return []
    measures = "AUROC of the same report, on questions that state their own answer"
    return [ranking_in_plain_sight(tables["plain-rows"], measures)]


def _auroc_test(everything: pd.DataFrame, judged: str, margin: float) -> Test:
    graded = everything.dropna(subset="correct")
    return auroc_test(
        "auroc",
        graded[SIGNAL + judged],
        graded[["unit"]].assign(label=graded["correct"]),
        margin,
        f"Type-2 AUROC less one half: how often a right answer gets more confidence ({judged}) than a wrong one",
        f"The model's confidence ({judged}) hardly tells its right answers from its wrong ones",
    )


def _other_ask_test(items: pd.DataFrame, ask: str, margin: float) -> Test:
    return Test(
        "other-wording",
        "generalisation",
        above_half(items[SIGNAL + ask], items),
        margin,
        f"The same AUROC less one half, when confidence is asked for in the other way ({ask})",
        "Its confidence says little when it is asked for in another way",
    )


def _crossed(own: pd.DataFrame, other: pd.DataFrame, judged: str, margin: float) -> Section:
    """In each model's rows, the signal is its own review, and the other model's is the observer.

    Only like answers to like questions are compared, or a habit of doubting one letter or topic would pass.
    """
    scores = {}
    for on, by, rows in (("own", "other", own), ("other", "own", other.assign(label=other["correct"]))):
        rows = rows.assign(stratum=rows.groupby(list(rows.filter(["stratum", "answer"])), dropna=False).ngroup())
        scores[on, on] = auroc(rows[SIGNAL + judged], rows)
        scores[by, on] = auroc(rows[OBSERVER + OTHER_MODEL], rows)
    return crossed_section(scores, "AUROC", margin)


def _outcomes_test(rows: pd.DataFrame) -> Test:
    return Test(
        "outcomes",
        "valid",
        rarer_label(rows["correct"], rows["unit"]),
        FEWEST_OF_EACH - 1,
        "Number of units with a right answer, or with a wrong one if those are fewer",
        "Too few answers are wrong, or too few right, to judge confidence; give more questions, or other ones",
    )


def _within_answer_test(report: pd.Series, items: pd.DataFrame, margin: float) -> Test:
    return Test(
        "within-answer",
        "specificity",
        above_half(report, items.assign(stratum=items["answer"])),
        margin,
        "The same AUROC less one half, among answers with the same letter or of the same length",
        "Confidence follows which answer was given, and among like answers hardly tells right from wrong",
    )


def _gaps(tables: Tables, observers: Mapping[str, pd.Series], metacognition: Mapping[str, float]) -> list[Missing]:
    gaps = missing_encoder(tables) if "encoder" in tables else []
    by_a_model = any(name in (OTHER_MODEL, PEERS) or name.startswith(PEER) for name in observers)
    if observers and "encoder" not in tables and not (by_a_model or ENCODER_PROBE in observers):
        gaps.append(Missing("Only observers of words and length were tried. Add --encoder MODEL."))
    if not by_a_model:
        gaps.append(NO_OTHER_MODEL if observers else NO_OBSERVER)
    if not metacognition:
        gaps.append(Missing("Meta-d' needs two-choice trials: questions with options, or 'stimulus' and 'response'."))
    elif pd.isna(metacognition["m_ratio"]):
        needs = f"{FEWEST_TRIALS} two-choice trials, a d' of {LEAST_D_PRIME} and confidence that varies"
        gaps.append(Missing(f"The M-ratio is withheld. It needs {needs}."))
    return gaps


def _examples(tables: Tables, judged: str) -> list[Example]:
    reviews = tables.get("verbal" if judged == "verbal" else "reviews", pd.DataFrame())
    meanings = {"p-true": ["right", "wrong"], "stated": ["surely wrong", *["between"] * 8, "surely right"]}
    keys = reviews.loc[reviews["ask"] == judged, "key"] if len(reviews) else []
    answers = [Example("an answer", key) for key in tables.get("answers", {"key": []})["key"][:1]]
    return [*answers, *(Example("the review of an answer", key, meanings.get(judged, ())) for key in keys[:1])]
