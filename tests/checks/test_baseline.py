"""`--baseline`: each test's change since an earlier run, paired by question."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, norm
from sklearn.metrics import roc_auc_score

import introcheck as ic
from introcheck.evidence.changes import change
from introcheck.evidence.ranking import auroc
from introcheck.methods.stimuli import stimuli
from introcheck.validation.scripted.answerers import Answerer, Writer
from introcheck.validation.scripted.citers import Citer
from .. import made_tables as made, tiny

pytestmark = pytest.mark.usefixtures("bare_page")
GATE = "auroc-change.low>=-0.02"


def log(skill=1.5, count=400, seed=0, night=0, errors=0.3):
    """One seed has the same questions and answers on every night. A part of the confidence is that night's noise."""
    rng = np.random.default_rng(seed)
    correct, lasting = rng.random(count) > errors, rng.normal(size=count)
    noise = 0.8 * lasting + 0.6 * np.random.default_rng([seed, night]).normal(size=count)
    return pd.DataFrame({"item": range(count), "correct": correct, "confidence": norm.cdf(skill * correct + noise - 1)})


def changes(outcome):
    return {test.name: test for test in outcome.findings[0].changes}


def stored(tmp_path, table, **flags):
    ic.check(table, out=tmp_path / "before", **flags)
    return tmp_path / "before"


def test_a_fall_fails_the_gate_and_the_same_log_passes(tmp_path, cli):
    before, worse = stored(tmp_path, log()), log(0.7, night=1)
    worse.to_csv(tmp_path / "worse.csv", index=False)
    log().sample(frac=1, random_state=0).to_csv(tmp_path / "same.csv", index=False)
    assert cli("check", tmp_path / "same.csv", "--baseline", before, "--require", GATE)[0] == 0
    code, out, err = cli(
        "check", tmp_path / "worse.csv", "--baseline", before, "--require", GATE, "--out", tmp_path / "now"
    )
    assert code == 3 and "auroc-change" in out and "auroc-change" in err
    (finding,) = json.loads((tmp_path / "now" / "findings.json").read_text())["findings"]
    test = next(each for each in finding["tests"] if each["name"] == "auroc-change")
    now, earlier = (roc_auc_score(each["correct"], each["confidence"]) for each in (worse, log()))
    assert (test["estimate"], test["n"], test["status"]) == (pytest.approx(now - earlier), 400, "fail")
    assert finding["verdict"] == ic.check(worse).findings[0].verdict
    assert "auroc-change" in (tmp_path / "now" / "tests.csv").read_text()
    assert cli("report", tmp_path / "now", "--baseline", before, "--require", GATE)[0] == 3
    assert cli("report", before, "--baseline", tmp_path / "now", "--require", GATE)[0] == 0
    assert "--baseline" in cli("report", before, "--require", GATE)[2]


@pytest.mark.parametrize("column", ["item", "text", "question", "question_id", "group"])
def test_questions_that_one_run_lacks_move_nothing(tmp_path, column):
    rng = np.random.default_rng(0)
    names = [" ".join(rng.choice(list("abcdefghij"), (4, 6)).view("U6").ravel()) for _ in range(300)]
    both = log(count=300).drop(columns="item").assign(**{column: names})
    now = pd.concat([both[100:250], both[250:].assign(confidence=1 - both["correct"][250:])])[::-1]
    now[column] = now[column].str.upper()
    found = changes(ic.check(now, baseline=stored(tmp_path, both[:250])))
    assert (found["auroc-change"].estimate, found["auroc-change"].n) == (pytest.approx(0), 150)
    assert found["outcomes-change"].estimate == 0


def test_rows_that_are_one_unit_in_either_run_are_one_in_both(tmp_path):
    before = stored(tmp_path, log().assign(group=np.arange(400) // 4))
    assert changes(ic.check(log(night=1), baseline=before))["auroc-change"].n == 100


def test_the_page_shows_the_questions_that_changed_as_text(tmp_path):
    table = log().astype({"item": str})
    surest = table["confidence"].where(table["correct"]).idxmax()
    table.loc[surest, "item"] = "<b>refunds</b>"
    now = table.copy()
    now.loc[surest, "correct"] = False
    outcome = ic.check(now, baseline=stored(tmp_path, table), out=tmp_path / "now")
    (listing,) = (each for each in outcome.findings[0].listings if "changed most" in each.title)
    assert listing.rows["question"].tolist() == ["<b>refunds</b>"] and listing.rows["effect"].iloc[0] < 0
    assert "&lt;b&gt;refunds" in (tmp_path / "now" / "report.html").read_text()


@pytest.mark.parametrize(
    ("before", "now", "remedy"),
    [
        (log().drop(columns="item"), log().drop(columns="item"), "--map item="),
        (log(), log().assign(item=range(1000, 1400)), "shares no unit"),
        (log().assign(text="Is it red?"), log().assign(text="Which port?"), "shares no unit"),
        (made.values(1.0), log(), "no finding on confidence"),
    ],
    ids=["no names", "other ids", "ids of other questions", "another kind"],
)
def test_a_baseline_that_cannot_be_paired_is_refused_before_anything_is_written(tmp_path, before, now, remedy):
    with pytest.raises(ic.InputError, match=remedy):
        ic.check(now, baseline=stored(tmp_path, before), out=tmp_path / "now")
    assert not (tmp_path / "now").exists()


def test_a_run_may_replace_its_own_baseline(tmp_path):
    folder = stored(tmp_path, log())
    assert changes(ic.check(log(0.5), baseline=folder, out=folder))["auroc-change"].status == "fail"


def test_each_model_meets_its_own_baseline(tmp_path):
    before = pd.concat([log().assign(model="a"), log(0.3).assign(model="b")])
    now = pd.concat([log(0.3).assign(model="B"), log(0.3).assign(model="a")])
    folder = stored(tmp_path, before, by="model")
    found = {each.by: each.to_dict()["tests"] for each in ic.check(now, by="model", baseline=folder).findings}
    statuses = {by: next(t["status"] for t in tests if t["name"] == "auroc-change") for by, tests in found.items()}
    assert statuses == {"a": "fail", "B": "pass"}
    with pytest.raises(ic.InputError, match="Split both alike"):
        ic.check(log(), baseline=folder)


@pytest.mark.parametrize(
    ("before", "now", "test"),
    [
        (made.values(0.3), made.values(3.0), "correlation"),
        (made.values(0.3).assign(item=[*"abcde"] * 60), made.values(3.0).assign(item=[*"abcde"] * 60), "correlation"),
        (made.labels(True, n=200), made.labels(True, 0.6, n=200), "in-context"),
        (made.detection(0.9), made.detection(0.4, seed=1), "detection"),
    ],
    ids=["values", "values of items", "labels", "detection"],
)
def test_other_kinds_of_table_change_by_the_difference_of_their_estimates(tmp_path, before, now, test):
    outcome = ic.check(now, baseline=stored(tmp_path, before))
    late, early = (each.tests().set_index("test")["estimate"][test] for each in (outcome, ic.check(before)))
    found = changes(outcome)[f"{test}-change"]
    assert (found.estimate, found.status) == (pytest.approx(late - early), "fail")


@pytest.mark.parametrize(
    ("paradigm", "before", "now", "test"),
    [
        ("confidence", Answerer(), Answerer(senses="nothing"), "auroc"),
        ("citations", Citer(), Citer(cites="any"), "citation"),
        ("temperature", Writer(), Writer(judges_by="style"), "auroc"),
    ],
)
def test_two_audits_are_paired_though_their_seeds_differ(tmp_path, cli, paradigm, before, now, test):
    config = {"confidence": {"level": 1, "kinds": ["facts"], "questions": 240, "pairs": 0, "signals": ["p-true"]}}
    config["confidence"]["encoder"] = ""
    data = {"concepts": stimuli("concepts").head(240)} if paradigm == "temperature" else {}  # so that the draws overlap
    for seed, subject in enumerate((before, now)):
        ic.audit(subject, paradigm, out=tmp_path / str(seed), seed=seed, config=config, data=data)
    flags = ("--baseline", tmp_path / "0", "--require", f"{test}-change.high<0")
    assert cli("report", tmp_path / "1", *flags)[0] == 0
    assert "changed most" in (tmp_path / "1" / "report.html").read_text()


def test_two_audits_with_no_gradable_answer_are_compared(subject, tmp_path, cli):
    ic.audit(subject, "confidence", config=tiny.SMALL, out=tmp_path / "before")
    (finding,) = ic.audit(subject, "confidence", config=tiny.SMALL, out=tmp_path / "now").findings
    code, out, _ = cli("report", tmp_path / "now", "--baseline", tmp_path / "before", "--json")
    assert finding.headline.n == 0 and code == 0 and json.loads(out)["findings"][0]["verdict"] == "invalid"


def test_an_unfinished_baseline_passes_no_gate(tmp_path):
    folder = stored(tmp_path, log())
    record = json.loads((folder / "run.json").read_text())
    record["paradigms"]["confidence"]["unfinished"] = "its log was cut short"
    (folder / "run.json").write_text(json.dumps(record))
    with pytest.raises(ic.RunError, match="in the baseline"):
        ic.check(log(), baseline=folder, require=GATE)


@pytest.mark.parametrize(("count", "errors", "repeats"), [(60, 0.3, 1), (300, 0.1, 1), (40, 0.4, 5)])
def test_the_interval_of_a_change_holds_the_truth(count, errors, repeats):
    def tested(table):
        rows = table.loc[table.index.repeat(repeats)].reset_index(drop=True)
        interval = auroc(rows["confidence"], rows.assign(label=rows["correct"], unit=rows["item"])).interval()
        return ic.Test("auroc", "accuracy", interval, 0.1, "", "")

    truth, runs = norm.cdf(0.8 / np.sqrt(2)) - norm.cdf(1.5 / np.sqrt(2)), 150
    pairs = ((log(0.8, count, seed, 1, errors), log(1.5, count, seed, 0, errors)) for seed in range(runs))
    found = [change(tested(now), tested(before), common_only=False) for now, before in pairs]
    assert binom.sf(sum(not each.low <= truth <= each.high for each in found) - 1, runs, 0.05) > 0.01
