"""Runs side by side, and their exports."""

import html
import json

import pandas as pd
import pytest

import introcheck as ic
from introcheck.validation.scripted.detectors import Detector
from .. import made_tables as made

pytestmark = pytest.mark.usefixtures("bare_page")
HOSTILE = "=SUM(A1) <b>50%</b> \\input{x} $_&"
CONFIG = {"steering": {"layer_count": 1, "development": 2}}


class OddlyNamed(Detector):
    name = HOSTILE


@pytest.fixture
def runs(tmp_path):
    for name, subject in {"a": OddlyNamed(), "b": OddlyNamed(false_alarms=1)}.items():
        ic.audit(subject, only=["steering"], config=CONFIG, out=tmp_path / name)
    ic.check(made.values(1.0, groups=3), out=tmp_path / "c")
    return [tmp_path / name for name in "abc"]


def test_runs_are_set_side_by_side_with_their_text_kept_as_text(runs, cli, tmp_path):
    before = [(run / "findings.json").read_text() for run in runs]
    code, out, _ = cli("report", *runs, "--out", tmp_path / "both")
    assert code == 0 and out.index("privileged") < out.index("nonspecific") and "<b>50%</b>" in out
    assert [(run / "findings.json").read_text() for run in runs] == before
    assert json.loads(cli("report", *runs, "--out", tmp_path / "both", "--json")[1])["runs"] == list(
        map(json.loads, before)
    )

    page = (tmp_path / "both" / "report.html").read_text(encoding="utf-8")
    assert "<b>50%" not in page and f"{HOSTILE} ({runs[1]})" in html.unescape(page) and "not run" in page

    tests = pd.read_csv(tmp_path / "both" / "tests.csv")
    assert tests["subject"][0] == f"'{HOSTILE} ({runs[0]})"
    assert tests.query("test == 'gaslight'")["estimate"].tolist() == pytest.approx([0.882, -1.078])

    latex = (tmp_path / "both" / "tests.tex").read_text()
    assert r"50\%\textless{}/b\textgreater{} \textbackslash{}input\{x\} \$\_\&" in latex
    assert r"gaslight & specificity & $-1.078$" in latex


def test_a_comparison_does_not_overwrite_a_run(refused, tmp_path):
    (tmp_path / "run.json").write_text("{}")
    assert "Choose another --out" in refused("report", tmp_path, tmp_path / "other", "--out", tmp_path)
