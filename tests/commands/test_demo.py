"""The demo, with fewer concepts, and a tiny stand-in for its hub model."""

import json

import pytest

from introcheck.commands import demo
from .. import tiny

pytestmark = pytest.mark.usefixtures("bare_page")
FEW = {"development": 2, "held_out": 10, "layers": [1], "strengths": [1], "free_text_concepts": 0, "candidates": 2}
FEW |= {"format": "numbers"}


def test_all_three_networks_pass_the_published_test_and_are_told_apart(cli, model_folder, tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "FOR_NETWORKS", FEW)
    monkeypatch.setattr(demo, "SHORT", tiny.SMALL["temperature"])
    monkeypatch.setattr(demo, "MODEL", str(model_folder))
    assert cli("demo", "--out", tmp_path)[0] == 0

    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    controls = {
        "anomaly-detector": ("fail", "fail"),
        "ordinary-reader": ("pass", "fail"),
        "true-monitor": ("pass", "pass"),
    }
    for folder, expected in controls.items():
        (finding,) = json.loads((tmp_path / folder / "findings.json").read_text())["findings"]
        statuses = {test["name"]: test["status"] for test in finding["tests"]}
        assert (statuses["detection"], statuses["typo"], statuses["text-twin"]) == ("pass", *expected)
        assert f'href="{folder}/report.html"' in page
    assert 'href="model/report.html"' in page and (tmp_path / "model" / "report.html").is_file()


def test_the_demo_does_not_overwrite_a_run(refused, tmp_path):
    (tmp_path / "run.json").write_text("{}")
    assert "Choose another --out" in refused("demo", "--out", tmp_path)
