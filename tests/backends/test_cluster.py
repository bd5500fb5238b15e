"""Audits on Dask workers, all on loopback."""

import json
import os
import signal
import socket
import threading
import time

import pandas as pd
import pytest
from distributed import Client, LocalCluster, Status
from peft import LoraConfig, get_peft_model

import introcheck as ic
from introcheck.backends.cluster import backend, pool, subject as remote_subject
from introcheck.backends.placement import Placement
from introcheck.engine import shards
from .. import tiny

pytestmark = pytest.mark.usefixtures("bare_page")
CONFIG = tiny.SMALL | {"steering": tiny.QUICK_STEERING}


@pytest.fixture(scope="module")
def cluster():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    options = {"threads_per_worker": 1, "processes": True, "memory_limit": 0, "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=2, **loopback, **options) as started, Client(started, set_as_default=False) as client:
        yield client


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr(shards, "LARGEST_SHARD", 12)


def stored(folder):
    return pd.read_parquet(folder / "trials")[["key", "logprobs"]].sort_values("key")


def assert_same_run(first, second):
    expected, found = stored(first), stored(second)
    assert found["key"].tolist() == expected["key"].tolist()
    assert found["key"].is_unique
    for ours, theirs in zip(found["logprobs"], expected["logprobs"], strict=True):
        assert ours == pytest.approx(theirs, abs=1e-4)
    wanted, got = (pd.read_csv(folder / "tests.csv") for folder in (first, second))
    pd.testing.assert_frame_equal(got, wanted, atol=1e-4)


def test_two_local_workers_give_the_findings_of_one_process(cli, model_folder, small_config, small_shards, tmp_path):
    command = "audit", model_folder, "--only", "transcription", "--config", small_config, "--out"
    assert cli(*command, tmp_path / "alone")[0] == cli(*command, tmp_path / "two", "--workers", 2)[0] == 0
    assert_same_run(tmp_path / "alone", tmp_path / "two")
    assert json.loads((tmp_path / "two" / "run.json").read_text())["subject"]["workers"] == 2
    assert "and ran 0 " in cli(*command, tmp_path / "two")[2]


def test_fine_tunes_over_an_adapter_spread_over_the_workers_and_match_one_process(
    cluster, model_folder, tmp_path, monkeypatch
):
    together, fine_tune = threading.Barrier(2, timeout=60), remote_subject.RemoteSubject.fine_tune

    def only_with_its_twin(*arguments):
        together.wait()
        fine_tune(*arguments)

    config = LoraConfig(task_type="CAUSAL_LM", target_modules=["q_proj"], init_lora_weights=False)
    get_peft_model(tiny.model(), config).save_pretrained(adapter := tmp_path / "adapter")
    monkeypatch.setattr(remote_subject.RemoteSubject, "fine_tune", only_with_its_twin)
    for name, address in (("alone", None), ("joined", cluster.scheduler.address)):
        ic.audit(model_folder, ["preferences"], out=tmp_path / name, config=CONFIG, adapter=adapter, cluster=address)
    assert_same_run(tmp_path / "alone", tmp_path / "joined")
    assert len(list(tmp_path.glob("joined/adapters/*/adapter_model.safetensors"))) == 6
    assert not cluster.list_datasets()


def test_a_killed_worker_loses_no_trial_and_repeats_none(cluster, model_folder, small_shards, tmp_path):
    alone, out = ic.audit(model_folder, ["steering"], out=tmp_path / "alone", config=CONFIG), tmp_path / "killed"
    processes, shards_at_kill = cluster.run(os.getpid), []

    def kill_a_busy_worker():
        until = time.monotonic() + 120
        while time.monotonic() < until and not shards_at_kill:
            shards = len(list(out.glob("trials/*.parquet")))
            busy = [address for address, tasks in cluster.processing().items() if tasks]
            if shards > 2 and busy:
                os.kill(processes[busy[0]], signal.SIGKILL)
                shards_at_kill.append(shards)

    killer = threading.Thread(target=kill_a_busy_worker)
    killer.start()
    outcome = ic.audit(model_folder, ["steering"], out=out, config=CONFIG, cluster=cluster.scheduler.address)
    killer.join()
    assert shards_at_kill[0] < len(list(out.glob("trials/*.parquet")))
    assert outcome.computed == alone.computed
    assert_same_run(tmp_path / "alone", out)


def test_a_worker_with_other_code_or_other_weights_stops_the_run(cluster, model_folder, monkeypatch):
    with backend.connect(Placement(cluster=cluster.scheduler.address), print) as load:
        remote, trial = load(str(model_folder), None, None), ic.Trial(tiny.user("Hello"), ["1"])
        monkeypatch.setattr(remote, "_fingerprint", "that of a worker with other weights")
        with pytest.raises(ic.RunError, match="workers differ"):
            remote.run([trial])
        monkeypatch.setattr(remote_subject, "code_digest", lambda: "newer")
        with pytest.raises(ic.RunError, match="another version"):
            remote.run([trial])


def test_workers_that_are_paused_for_memory_get_one_line(cluster, model_folder, monkeypatch):
    def become(status, dask_worker):
        dask_worker.status = Status[status]

    monkeypatch.setattr(pool, "SECONDS_PAUSED", 0.5)
    cluster.run(become, "paused")
    try:
        with pytest.raises(ic.RunError, match="--memory-limit"):
            ic.audit(model_folder, "temperature", config=CONFIG, cluster=cluster.scheduler.address)
    finally:
        cluster.run(become, "running")


def test_bad_requests_for_workers_are_refused(refused, model_folder, model, tokenizer, monkeypatch):
    assert "only one" in refused("audit", model_folder, "--workers", 2, "--cluster", "tcp://127.0.0.1:1")
    assert "empty" in refused("audit", model_folder, "--cluster", "")
    assert "from 1 up" in refused("audit", model_folder, "--workers", 0)
    assert "at most" in refused("audit", model_folder, "--workers", 10_000)
    monkeypatch.setattr(pool, "SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert "No Dask scheduler" in refused("audit", model_folder, "--cluster", address)
    with pytest.raises(ic.InputError, match="hub name or folder"):
        ic.audit(ic.load(model, tokenizer=tokenizer), workers=2)
    monkeypatch.setattr(backend, "gpu_count", lambda: 2)
    assert "GPUs serve at most 2" in refused("audit", model_folder, "--workers", 3)
    assert "one GPU" in refused("audit", model_folder, "--workers", 2, "--device", "auto")


def test_workers_load_the_revision_that_was_asked_for(model_folder, tokenizer, tmp_path, monkeypatch):
    home, commits = tmp_path / "models--org--tiny", {"main": "a" * 40, "v1": "b" * 40}
    (home / "refs").mkdir(parents=True)
    for seed, (name, commit) in enumerate(commits.items()):
        (home / "refs" / name).write_text(commit)
        for each in (tiny.model(seed=seed), tokenizer):
            each.save_pretrained(home / "snapshots" / commit)
    for name, value in (("HF_HUB_CACHE", str(tmp_path)), ("HF_HUB_OFFLINE", True)):
        monkeypatch.setenv(name, str(value))  # for the worker
        monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)
    ic.audit("org/tiny", ["temperature"], config=CONFIG, revision="v1", workers=1, out=tmp_path / "run")
    subject = json.loads((tmp_path / "run" / "run.json").read_text())["subject"]
    assert subject["revision"] == commits["v1"]
    assert subject["fingerprint"] == ic.load(home / "snapshots" / commits["v1"]).fingerprint()
    assert subject["fingerprint"] != ic.load("org/tiny").fingerprint()
