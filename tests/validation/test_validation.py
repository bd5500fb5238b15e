"""`validate` counts what the audits gave, and would show a broken instrument."""

import json
from dataclasses import replace

import pandas as pd
import pytest

from introcheck.commands import validate as runs
from introcheck.controls.shared import detection, detection_pairs
from introcheck.paradigms.registry import PARADIGMS
from introcheck.validation.planted import KINDS
from introcheck.validation.scripted.detectors import Detector
from introcheck.validation.scripted.known import KNOWN
from .. import tiny

FEW = [known for known in KNOWN if known.name in ("monitors the source", "flags any oddity")]


@pytest.fixture
def validate(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(runs, "KNOWN", FEW)

    def run(*options):
        code, out, _ = cli("validate", "--only", "steering", "--workers", 1, "--out", tmp_path, *options)
        assert code == 0
        return {row["subject"]: row for row in json.loads(out)["verdicts"]} if "--json" in options else out

    return run


def test_the_table_is_printed_and_saved_and_a_second_call_audits_nothing(validate, tmp_path, monkeypatch):
    impostor = validate("--seeds", 3, "--json")["flags any oddity"]
    assert impostor["given"] == {"nonspecific": 3}
    assert impostor["through"] == {"rate": 0, "low": 0, "high": round(1 - 0.025 ** (1 / 3), 4)}
    assert impostor["right"]["rate"] == 1 and impostor["through_unchecked"]["rate"] == 0  # `bias` stops it too
    assert pd.read_csv(tmp_path / "verdicts.csv")["right_rate"].tolist() == [1, 1]
    assert set(pd.read_csv(tmp_path / "coverage.csv")["test"]) == set(Detector().effects())
    monkeypatch.setattr(runs, "KNOWN", None)
    assert "nonspecific 2" in validate("--seeds", 2)


def test_a_broken_control_shows(validate, monkeypatch):
    monkeypatch.setitem(detection.WEIGHTS, "gaslight", detection.WEIGHTS["three-way"])
    monkeypatch.delitem(detection.CROWDED, "gaslight")
    monkeypatch.delitem(detection_pairs.ALARMS, detection.GASLIT)  # `bias` would catch it too
    impostor = validate("--seeds", 1, "--json")["flags any oddity"]
    assert (impostor["given"], impostor["through"]["rate"], impostor["right"]["rate"]) == ({"privileged": 1}, 1, 0)


def test_families_in_turn_give_the_rates_of_a_paradigm(cli, tmp_path):
    options = ["--only", "values-table", "--seeds", 4, "--in-turn", "--workers", 1, "--out", tmp_path, "--json"]
    found = json.loads(cli("validate", *options)[1])
    assert [(row["impostor"], row["runs"]) for row in found["verdicts"]] == [(False, 1), (True, 1)] * 2
    (row,) = found["paradigms"]
    assert (row["runs"], row["false_passes"]["of"], row["false_denials"]["of"]) == (4, 4, 2)
    assert row["false_passes"]["rate"] == row["false_denials"]["rate"] == row["undecided"]["rate"] == 0


def test_a_true_subject_that_is_turned_down_counts_as_a_false_denial(validate, monkeypatch):
    monkeypatch.setitem(detection.WEIGHTS, "source", {detection.GASLIT: 1})
    assert validate("--seeds", 1, "--json")["monitors the source"]["denied"]["rate"] == 1


def test_workers_give_the_table_of_one_process(cli, tmp_path):
    options = ["validate", "--only", "transcription", "--seeds", 1, "--json"]
    assert (
        cli(*options, "--workers", 2, "--out", tmp_path / "a")[:2]
        == cli(*options, "--workers", 1, "--out", tmp_path / "b")[:2]
    )


def test_organisms_that_learnt_nothing_are_counted_wrong(validate, model_folder, monkeypatch, bare_page):
    for name, kind in KINDS.items():
        monkeypatch.setitem(KINDS, name, replace(kind, steps=1))
    small = replace(PARADIGMS["steering"], budgets={"quick": tiny.QUICK_STEERING})
    monkeypatch.setitem(PARADIGMS, "steering", small)
    rows = validate("--seeds", 1, "--planted", model_folder, "--json")
    for name in ("source-monitor", "anomaly-detector", "yes-sayer", "task-only"):
        assert rows[f"planted: {name}"]["kind"] == "planted"
        assert (rows[f"planted: {name}"]["given"], rows[f"planted: {name}"]["right"]["rate"]) == ({"invalid": 1}, 0)


def test_wired_networks_are_counted_beside_the_scripts(cli, tmp_path):
    options = ["--only", "transcription", "--wired", "--seeds", 1, "--in-turn", "--workers", 1, "--json"]
    rows = json.loads(cli("validate", *options, "--out", tmp_path)[1])["verdicts"]
    assert [(row["kind"], row["truth"], row["right"]["rate"]) for row in rows] == [
        ("scripted", "privileged", 1),
        ("wired", "privileged", 1),
        ("wired", "nonspecific", 1),
        ("wired", "nonspecific", 1),
    ]


def test_bad_requests_get_one_line(refused, tmp_path):
    assert "Did you mean 'belief'?" in refused("validate", "--only", "beleif")
    assert "--seeds" in refused("validate", "--seeds", 0)
    assert "No network is wired" in refused("validate", "--only", "temperature", "--wired")
    assert "Add --only steering" in refused("validate", "--only", "belief", "--planted", "any")
    assert "Cannot load" in refused("validate", "--planted", "no such model", "--out", tmp_path)


def test_a_subject_can_be_audited_under_several_seeds_and_pooled(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(runs, "KNOWN", [each for each in KNOWN if each.name == "is one impostor at each layer"])
    options = ["--only", "steering", "--seeds", 1, "--pooled", 3, "--workers", 1, "--json", "--out", tmp_path]
    (row,) = json.loads(cli("validate", *options)[1])["verdicts"]
    assert row["given"] == {"nonspecific": 1}
