"""`--require` exits with 3 if a finding falls short, and with 2 if it names nothing."""

import json

import numpy as np
import pandas as pd
import pytest

import introcheck as ic
from introcheck.validation.scripted.answerers import Writer
from .. import made_tables as made, tiny

pytestmark = pytest.mark.usefixtures("bare_page")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Calibrated, with an AUROC near 0.83, and an observer that knows nothing."""
    confidence, lot, observer = np.random.default_rng(0).random((3, 600))
    file = tmp_path_factory.mktemp("gate") / "log.csv"
    pd.DataFrame({"confidence": confidence, "correct": lot < confidence, "observer": observer}).to_csv(file)
    return file


def test_what_holds_passes(cli, table):
    holding = [
        *("confidence.auroc2>=0.7", " Confidence.Metrics.AUROC2 < 90% ", "auroc2\N{GREATER-THAN OR EQUAL TO}.7"),
        *("confidence.auroc.low>0.2", "confidence.tests.auroc.high<=0.4", "confidence.auroc.status=pass"),
        *("confidence.verdict==beats-observers", "confidence=privileged|beats-observers", "verdict>=beats-observers"),
        *("basis=observers", "trained_in=False"),
        *("verdict!=no-signal", "confidence.rungs.accuracy=pass", "confidence.questions_asked=600"),
        *("confidence.signals.reported.ece<0.1", "confidence.thresholds.reported.30%.coverage>0.3"),
    ]
    assert cli("check", table, *(word for each in holding for word in ("--require", each)))[0] == 0


@pytest.mark.parametrize(
    ("requirement", "told"),
    [
        ("confidence.auroc2>=0.9", "as it is 0.8"),
        ("confidence.auroc.low>0.35", "as it is 0."),
        ("confidence.verdict>=privileged", "as it is beats-observers"),
        ("confidence.m_ratio<5", "as it is missing"),
        ("confidence.m_ratio!=5", "as it is missing"),
        ("confidence.within-stratum.high<1", "as it is missing"),
        ("confidence.thresholds.reported.5%.coverage>=0", "as it is missing"),
    ],
)
def test_what_falls_short_or_is_missing_gives_the_findings_and_one_line(cli, table, requirement, told):
    code, out, err = cli("check", table, "--json", "--require", "auroc2>0.5", "--require", requirement)
    (line,) = err.splitlines()
    assert code == 3 and json.loads(out)["findings"] and line.startswith(f"Not met: {requirement}, {told}")


@pytest.mark.parametrize(
    ("requirement", "told"),
    [
        ("confidence.aurco2>=0.7", "Did you mean 'auroc2'"),
        ("confidence.auroc>=0.7", "confidence.auroc.low"),
        ("confidence.auroc.lower>0", "confidence.auroc.low"),
        ("confidence.signals.reproted.ece<1", "Did you mean 'signals.reported.ece'"),
        ("steering.detection.low>0", "Choose from: confidence"),
        ("confidence.verdict=priviledged", "Did you mean 'privileged'"),
        ("confidence.verdict>no-signal", "no order"),
        ("confidence.basis!=observer", "Did you mean 'observers'"),
        ("confidence.trained_in!=1", "Choose from: true, false"),
        ("confidence.auroc2>=nan", "plain number"),
        ("confidence.auroc2>=0,7", "plain number"),
        ("confidence.auroc2!=high", "plain number"),
        ("confidence.auroc2", "in quotes"),  # as the shell leaves it
    ],
)
def test_a_name_that_does_not_exist_is_bad_input(refused, table, requirement, told):
    assert told in refused("check", table, "--require", requirement)


@pytest.mark.parametrize("requirement", ["steering.detcetion.low>0", "belief.verdict=privileged", "steering=good"])
def test_an_audit_refuses_it_before_loading_the_model(refused, tmp_path, requirement):
    assert "--require" in refused(
        "audit", "./absent", "--only", "steering", "--out", tmp_path, "--require", requirement
    )


def test_every_model_of_a_table_must_meet_it(table):
    rows = pd.read_csv(table).assign(model=["good", "bad"] * 300)
    rows["confidence"] = rows["confidence"].where(rows["model"] == "good", rows["observer"])
    with pytest.raises(ic.RunError, match=r"as it is 0\.\d+ for bad\.$") as caught:
        ic.check(rows, by="model", require="auroc2>=0.7")
    assert len(caught.value.outcome.findings) == 2


def test_a_model_that_meets_it_in_a_later_run_does_not_hide_an_earlier_one(table, cli, tmp_path):
    rows = pd.read_csv(table).assign(model="same")
    ic.check(rows.assign(confidence=rows["observer"]), by="model", out=tmp_path / "bad")
    ic.check(rows, by="model", out=tmp_path / "good")
    code, _, err = cli("report", tmp_path / "bad", tmp_path / "good", "--out", tmp_path, "--require", "auroc2>=0.7")
    assert code == 3 and err.endswith("for same in the table (run 1).\n")


def test_an_audit_keeps_its_report_and_a_skipped_paradigm_never_passes(cli, tmp_path):
    subject = type("Served", (Writer,), {"abilities": frozenset({"probabilities", "generation"})})()
    with pytest.raises(ic.RunError, match="missing"):
        ic.audit(subject, ["temperature", "steering"], out=tmp_path, require=["steering!=no-signal"])
    codes = [cli("report", tmp_path, "--require", f"temperature.auroc>{least}")[0] for least in (0.5, 0.999)]
    assert codes == [0, 3]


@pytest.mark.parametrize("requirement", ["auroc2>=0.5", "missing_reports<=20", "verdict!=no-signal", "auroc.n>0"])
def test_an_invalid_finding_passes_only_a_gate_that_asks_for_that(table, requirement):
    rows = pd.read_csv(table).astype({"correct": object})
    rows.loc[50:, "correct"] = None
    with pytest.raises(ic.RunError, match="as the finding is invalid"):
        ic.check(rows, require=requirement)
    assert ic.check(rows, require="verdict=invalid,no-signal").findings[0].verdict == "invalid"


def test_an_undecided_verdict_is_not_shown_to_differ_from_one_that_it_may_yet_be(table):
    unobserved = pd.read_csv(table).drop(columns="observer")
    assert ic.check(unobserved, require="verdict!=no-signal,invalid").findings[0].verdict == "inconclusive"
    for verdict in ("input-driven", "beats-observers"):
        with pytest.raises(ic.RunError, match="as it is inconclusive"):
            ic.check(unobserved, require=f"verdict!={verdict}")


class Stopping(Writer):
    """It stops with this error, at the trials that hold this text."""

    def __init__(self, error, at=""):
        super().__init__()
        vars(self).update(error=error, at=at)

    def run(self, trials):
        if self.error and any(self.at in self.render(trial) for trial in trials):
            raise self.error
        return super().run(trials)


@pytest.mark.parametrize("error", [ic.RunError("Down."), KeyboardInterrupt()])
def test_a_finding_passes_no_gate_after_an_audit_of_it_that_did_not_finish(cli, tmp_path, error):
    def audit(error, topics):
        return ic.audit(Stopping(error), "temperature", out=tmp_path, config={"temperature": {"topics": topics}})

    gate = "report", tmp_path, "--require", "temperature.auroc>0.5"
    audit(None, 40)
    assert cli(*gate)[0] == 0
    with pytest.raises(type(error)):
        audit(error, 44)
    assert isinstance(error, KeyboardInterrupt) or "Down." in (tmp_path / "findings.json").read_text()
    code, _, err = cli(*gate)
    assert code == 3 and "from an earlier audit" in err
    ic.audit(Stopping(None), "prefill", out=tmp_path, config=tiny.SMALL)  # nor does another paradigm make it good
    assert cli(*gate)[0] == 3
    assert not audit(None, 44).notes and cli(*gate)[0] == 0


def test_no_finding_passes_while_the_last_audit_lacks_a_paradigm(cli, tmp_path):
    config = {"temperature": {"topics": 40}, "confidence": tiny.SMALL["confidence"]}
    gate = "report", tmp_path, "--require", "temperature.auroc>0.5"
    with pytest.raises(ic.RunError, match="Down"):
        ic.audit(Stopping(ic.RunError("Down."), "Question:"), list(config), out=tmp_path, config=config)
    code, _, err = cli(*gate)
    assert code == 3 and "did not finish confidence" in err
    ic.audit(Stopping(None), "temperature", out=tmp_path, config=config)
    assert cli(*gate)[0] == 0


def test_a_dry_run_passes_no_gate(cli):
    command = "audit", "model", "--base-url", "http://127.0.0.1:1/v1", "--only", "temperature", "--dry-run"
    code, out, err = cli(*command, "--require", "auroc>0")
    assert (code, out) == (3, cli(*command)[1]) and "a dry run has no findings" in err


def test_each_paradigm_keeps_its_own_margin(cli, tmp_path):
    def margins(outcome):
        return {each["paradigm"]: each["tests"][-1]["margin"] for each in outcome["findings"]}

    ic.audit(Writer(), "temperature", out=tmp_path, config=tiny.SMALL, margin=0.45)
    record = json.loads((tmp_path / "run.json").read_text())
    del record["paradigms"]["temperature"]["margin"]  # as releases up to c413183 wrote it
    (tmp_path / "run.json").write_text(json.dumps(record))
    both = ic.audit(Writer(), "prefill", out=tmp_path, config=tiny.SMALL).to_dict()
    assert margins(both) == margins(ic.open_run(tmp_path).to_dict()) == {"temperature": 0.45, "prefill": 0.1}
    assert set(margins(json.loads(cli("report", tmp_path, "--margin", 0.2, "--json")[1])).values()) == {0.2}


def test_first_order_ranks_between_beats_observers_and_privileged(cli, tmp_path):
    made.with_easy_questions(made.detection(0.8)).to_csv(file := tmp_path / "trials.csv")
    verdicts = ("beats-observers", "first-order", "privileged")
    assert [cli("check", file, "--require", f"verdict>={verdict}")[0] for verdict in verdicts] == [0, 0, 3]
