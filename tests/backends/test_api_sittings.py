"""Stored replies stand for a server only while it is the server that gave them."""

import json
from datetime import timedelta

import pytest

import introcheck as ic
from introcheck.engine import sittings
from ..mock_server import ASKS, answering, completion, failure, serving

pytestmark = pytest.mark.usefixtures("bare_page")
SETTINGS = {"level": 1, "questions": 90, "pairs": 0, "encoder": "", "signals": ["p-true"]}
GATE = "auroc2>=0.7"
PLAN = 'models = ["model"]\nonly = ["confidence"]\nseeds = [0, 1]\nbase_url = "{url}"\n{more}\n[confidence]\n'
PLAN += "".join(f"{name} = {json.dumps(value)}\n" for name, value in SETTINGS.items())


def as_before(request, _number):
    return answering(request)


def retrained(request, _number):
    """It gives the same answers, and no longer knows which of the test's are right."""
    texts = [message["content"] for message in request["messages"]]
    if texts[-1] == ASKS["p-true"] and " is " not in texts[-3].rpartition(". ")[0]:
        return completion("Yes", top={"Yes": 0.6, "No": 0.4})
    return answering(request)


def down_after(count):
    return lambda request, number: failure(400) if number > count else answering(request)


@pytest.fixture
def server():
    with serving() as running:
        yield running


@pytest.fixture
def audit(server, tmp_path):
    def run(respond, questions=SETTINGS["questions"], **options):
        server.respond = respond
        server.requests.clear()
        config = {"confidence": SETTINGS | {"questions": questions}}
        return ic.audit("model", "confidence", out=tmp_path, config=config, base_url=server.url, **options)

    return run


def test_a_gate_asks_today_s_server_everything(audit, server, tmp_path):
    first = audit(as_before, require=GATE)
    whole = len(server.requests)
    assert audit(as_before, require=GATE).findings[0].to_dict() == first.findings[0].to_dict()
    assert len(server.requests) == whole
    with pytest.raises(ic.RunError, match="Not met"):
        audit(retrained, require=GATE)
    assert json.loads((tmp_path / "earlier/1/findings.json").read_text())["findings"] == first.to_dict()["findings"]
    audit(as_before, require=GATE)
    for _ in range(2):  # the second time it is no resumption of the run that passed
        with pytest.raises(ic.RunError, match="answered 400"):
            audit(down_after(0), require=GATE)


def test_without_a_gate_a_spot_check_decides_whether_replies_are_reused(audit, server):
    first = audit(as_before)
    grown = audit(as_before, questions=100)
    assert grown.reused == first.computed and len(server.requests) <= grown.computed + sittings.SPOT_CHECKS
    assert audit(as_before, questions=100, observer="other").reused >= grown.reused
    changed = audit(retrained, questions=100)
    assert (changed.reused, changed.findings[0].metrics["auroc2"]) == (0, pytest.approx(0.5, abs=0.1))
    for gate in (None, GATE):
        with pytest.raises(ic.RunError, match="answered 400"):
            audit(down_after(0), questions=100, require=gate)


@pytest.mark.parametrize("gate", [None, GATE])
def test_resuming_asks_nothing_twice(audit, server, gate):
    with pytest.raises(ic.RunError, match="answered 400"):
        audit(down_after(120), require=gate, workers=1)
    resumed = audit(as_before, require=gate)
    assert 120 + len(server.requests) == resumed.usage["requests"] == resumed.computed + resumed.reused


def test_a_gate_does_not_resume_last_night_s_run_on_other_weights(audit, monkeypatch):
    with pytest.raises(ic.RunError, match="answered 400"):
        audit(down_after(190), require=GATE, workers=1)
    monkeypatch.setattr(sittings, "RECENT", timedelta(0))
    with pytest.raises(ic.RunError, match="Not met") as caught:
        audit(retrained, require=GATE)
    assert caught.value.outcome.reused == 0


def test_a_folder_that_lost_its_record_is_no_unfinished_run(audit, tmp_path):
    audit(as_before)
    (tmp_path / "run.json").unlink()
    with pytest.raises(ic.RunError, match="Not met"):
        audit(retrained, require=GATE)


def test_trials_that_the_server_failed_on_are_asked_once_more_before_a_gate_passes(audit, server):
    def blocking(request, _number):
        is_blocked = request["messages"] == server.blocked and request["messages"][-1]["content"] == ASKS["p-true"]
        return (200, {}, {"choices": []}) if is_blocked else answering(request)

    audit(as_before)
    server.blocked = next(
        each["messages"] for each in server.requests if each["messages"][-1]["content"] == ASKS["p-true"]
    )
    with pytest.raises(ic.RunError, match="asks once more"):
        audit(blocking, require=GATE)
    assert audit(blocking, require=GATE).computed == 1


def test_a_loaded_subject_remembers_nothing_from_one_call_to_the_next(server):
    subject, options = ic.load("model", base_url=server.url), {"config": {"confidence": SETTINGS}, "require": GATE}
    trial = ic.Trial([{"role": "user", "content": "Say hello."}], max_new_tokens=3)
    assert ic.audit(subject, "confidence", **options).findings and subject.run([trial])[0].text == "Hello."
    server.respond = retrained
    with pytest.raises(ic.RunError, match="Not met"):
        ic.audit(subject, "confidence", **options)
    server.respond = lambda *_: completion("Goodbye.")
    assert subject.run([trial])[0].text == "Goodbye."


@pytest.fixture
def study(server, cli, tmp_path):
    def run(respond, more=""):
        server.respond = respond
        server.requests.clear()
        (tmp_path / "plan.toml").write_text(PLAN.format(url=server.url, more=more))
        return cli("study", tmp_path / "plan.toml", "--out", tmp_path / "study")[0]

    return run


def test_a_study_resumes_for_free_and_a_finished_one_looks_at_the_server_again(study, server, cli, tmp_path):
    gate = "report", tmp_path / "study", "--require", f"confidence.{GATE}"
    assert (study(down_after(300), "workers = 1"), cli(*gate)[0]) == (1, 1)
    first = ic.open_run(tmp_path / "study/model/seed-0").usage
    assert (study(as_before, "workers = 1"), cli(*gate)[0]) == (0, 0)
    assert ic.open_run(tmp_path / "study/model/seed-0").usage == first
    assert (study(retrained, "workers = 1"), cli(*gate)[0]) == (0, 3)


def test_a_study_s_metric_must_hold_under_each_seed(study, cli, tmp_path):
    study(as_before)
    values = [ic.open_run(tmp_path / f"study/model/seed-{seed}").findings[0].metrics["auroc2"] for seed in (0, 1)]
    assert cli("report", tmp_path / "study", "--require", f"auroc2>{min(values) - 0.001}")[0] == 0
    code, _, err = cli("report", tmp_path / "study", "--require", f"auroc2>{sum(values) / 2}")
    assert code == 3 and err.endswith(f"for model, seed {values.index(min(values))}.\n")


@pytest.mark.parametrize("has_stamps", [True, False])
def test_a_seed_that_was_audited_again_outside_the_plan_is_not_pooled(study, server, cli, tmp_path, has_stamps):
    study(as_before)
    if not has_stamps:  # as releases up to c413183 wrote it
        for file in [tmp_path / "study/study.json", *tmp_path.glob("study/model/*/run.json")]:
            file.write_text(file.read_text().replace('"stamps"', '"a"').replace('"asked"', '"b"'))
    assert cli("report", tmp_path / "study")[0] == 0
    config = {"confidence": SETTINGS | {"questions": 60}}
    ic.audit("model", "confidence", out=tmp_path / "study/model/seed-0", config=config, base_url=server.url)
    code, out, err = cli("report", tmp_path / "study", "--json")
    assert code == 1 and "outside the study" in err and json.loads(out)["findings"][0]["metrics"] == {"seeds": 1}
    assert study(as_before) == 0


def test_a_study_s_limit_is_for_all_its_runs(study, tmp_path):
    def spent():
        lines = [line for file in tmp_path.glob("study/*/*/usage.jsonl") for line in file.read_text().split("\n")]
        return sum(json.loads(line)["total_tokens"] for line in lines if line)

    assert study(as_before, "max_tokens = 30000") == 1 and 25_000 < spent() <= 30_000
    assert study(as_before, "max_tokens = 300000") == 0 and spent() < 60_000
