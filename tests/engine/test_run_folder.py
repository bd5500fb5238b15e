"""A run folder loses nothing, mixes nothing, and resumes to the same findings."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from filelock import FileLock

import introcheck as ic
from introcheck.core.files import PARTIAL
from .. import tiny

pytestmark = pytest.mark.usefixtures("bare_page")


def audit(subject, out, **options):
    return ic.audit(subject, only=["steering"], out=out, config={"steering": tiny.QUICK_STEERING}, **options)


def findings(folder):
    return json.loads((folder / "findings.json").read_text())


def shards(folder):
    return {file.name: file.read_bytes() for file in folder.glob("trials/*.parquet")}


@pytest.fixture(scope="module")
def finished(subject, tmp_path_factory):
    return audit(subject, tmp_path_factory.mktemp("finished"))


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished.out, tmp_path / "seed=1 [copy]")


def test_every_trial_is_stored_with_its_prompt_edits_and_answer(finished, subject):
    trials = pd.read_parquet(finished.out / "trials")
    assert len(trials) == trials["key"].nunique() == finished.computed
    row = trials[trials["stage"] == "steered"].iloc[-1]
    edits = [ic.Add(edit["layer"], edit["vector"], edit["span"]) for edit in row["edits"]]
    again = subject.run([ic.Trial(list(row["messages"]), [tuple(option) for option in row["options"]], edits)])[0]
    assert again.prompt == row["prompt"]
    assert again.logprobs == pytest.approx(row["logprobs"], abs=1e-4)


def test_running_again_reuses_everything(finished, subject, folder):
    again = audit(subject, folder)
    assert (again.computed, again.reused) == (0, finished.computed + finished.reused)
    assert findings(folder) == findings(finished.out) == audit(subject, None).to_dict()


def test_a_failed_resume_loses_nothing_even_with_other_shard_sizes(finished, subject, tmp_path, monkeypatch):
    real, budget = subject.run, [3]

    def failing(trials):
        # Only once the vectors are made: other batches would round them otherwise, and so give other keys.
        budget[0] -= any(trial.edits for trial in trials)
        if budget[0] < 0:
            raise KeyboardInterrupt
        return real(trials)

    with monkeypatch.context() as patch:
        patch.setattr(subject, "run", failing)
        for _ in range(2):
            with pytest.raises(KeyboardInterrupt):
                audit(subject, tmp_path)
    kept = len(pd.read_parquet(tmp_path / "trials"))
    monkeypatch.setattr("introcheck.engine.shards.LARGEST_SHARD", 20)
    resumed = audit(subject, tmp_path)
    assert 0 < kept == finished.computed - resumed.computed
    assert sorted(pd.read_parquet(tmp_path / "trials")["key"]) == sorted(
        pd.read_parquet(finished.out / "trials")["key"]
    )
    estimates = [[test.estimate for test in run.findings[0].tests] for run in (resumed, finished)]
    assert estimates[0] == pytest.approx(estimates[1], abs=1e-5, nan_ok=True)


def test_a_killed_command_resumes_to_the_same_findings(model_folder, small_config, tmp_path, cli):
    command = ["audit", str(model_folder), "--config", str(small_config), "--only", "prefill", "--out"]
    killed = tmp_path / "killed"
    with subprocess.Popen([sys.executable, "-m", "introcheck", *command, killed], stderr=subprocess.DEVNULL) as process:
        while len(shards(killed)) < 2 and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert process.returncode != 0 and (os.name == "nt" or process.returncode == -signal.SIGKILL)
    kept = shards(killed)
    code, _, err = cli(*command, killed)
    assert (code, cli(*command, tmp_path / "whole")[0]) == (0, 0)
    assert "Reused " in err and "Reused 0 " not in err
    assert kept.items() <= shards(killed).items()
    assert findings(killed) == findings(tmp_path / "whole")


@pytest.mark.parametrize("writes", [0, 3, 12, 17])
def test_a_full_disk_loses_nothing(finished, subject, tmp_path, monkeypatch, writes):
    room = iter(range(writes))

    def fsync(_descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(ic.RunError, match="No space left"):
        patch.setattr(os, "fsync", fsync)
        audit(subject, tmp_path)
    kept = shards(tmp_path)
    assert not list(tmp_path.rglob(f"*{PARTIAL}"))
    audit(subject, tmp_path)
    assert kept.items() <= shards(tmp_path).items()
    assert findings(tmp_path) == findings(finished.out)


def test_a_second_process_is_turned_away(subject, folder, refused):
    before = shards(folder)
    with FileLock(folder / ".lock"):
        with pytest.raises(ic.InputError, match="Another process"):
            audit(subject, folder, seed=1)
        assert "Another process" in refused("report", folder)
    assert shards(folder) == before


def test_another_model_of_the_same_name_is_not_mixed_in(tokenizer, folder):
    before = {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    with pytest.raises(ic.InputError, match="Choose another --out"):
        audit(ic.load(tiny.model(seed=1), tokenizer=tokenizer), folder)
    assert all(file.read_bytes() == content for file, content in before.items())


def test_someone_elses_files_are_not_overwritten(subject, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(ic.InputError, match="Choose another --out"):
        audit(subject, tmp_path)
    assert (tmp_path / "report.html").read_text() == "mine"


def test_a_second_paradigm_joins_the_first(subject, folder):
    outcome = ic.audit(subject, only=["biofeedback"], out=folder, config=tiny.SMALL)
    assert [finding.paradigm for finding in outcome.findings] == ["biofeedback", "steering"]


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b[:30] + b"\xff" * 8 + b[38:]])
def test_a_damaged_shard_is_run_again(finished, subject, folder, damage):
    file = max(folder.glob("trials/*.parquet"), key=lambda file: file.stat().st_size)
    file.write_bytes(damage(file.read_bytes()))
    assert 0 < audit(subject, folder).computed < finished.computed
    assert findings(folder) == findings(finished.out)


def test_report_analyses_again_without_torch(finished, folder):
    (folder / "findings.json").unlink()
    script = "import sys; from introcheck.cli import main; main(sys.argv[1:]); assert 'torch' not in sys.modules"
    printed = subprocess.run(
        [sys.executable, "-c", script, "report", folder, "--json"], capture_output=True, check=True
    )
    assert json.loads(printed.stdout) == findings(folder) == findings(finished.out)


def test_report_takes_another_margin(folder, cli):
    tests = json.loads(cli("report", folder, "--margin", 0.3, "--json")[1])["findings"][0]["tests"]
    assert {(test["rung"] == "valid", test["margin"]) for test in tests} == {(True, 0.5), (True, 0.7), (False, 0.3)}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda run: (run / "run.json").unlink(), "has no run.json"),
        (lambda run: (run / "run.json").write_text("{"), "damaged"),
        (lambda run: (run / "run.json").write_text('{"format": 99}'), "newer introcheck"),
        (lambda run: next(Path(run).glob("tables/*")).unlink(), "with --only steering"),
    ],
)
def test_report_says_what_is_wrong_with_a_folder(folder, refused, spoil, message):
    spoil(folder)
    assert message in refused("report", folder)
