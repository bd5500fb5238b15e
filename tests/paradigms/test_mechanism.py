"""The mechanism rung, on transformers whose wiring is known."""

import json

import pytest

import introcheck as ic
from introcheck.validation.wired.registry import WIRED

SETTINGS = {"layer_count": 1, "layers": [0], "strengths": [1], "development": 6, "held_out": 28, "gaslight_lines": 1}
SETTINGS |= {"format": "numbers", "free_text_concepts": 0}
# In the last, the input task shares the whole path, so the head that writes the answer is as good a choice as any.
REPORT_SETS = [{"2.1", "3.mlp"}, {"3.mlp"}, {"2.0", "2.mlp"}, {"2.1", "3.mlp", "4.0"}]


@pytest.mark.parametrize(("wired", "wired_parts"), list(zip(WIRED, REPORT_SETS, strict=False)))
def test_a_wired_network_gets_its_verdict_from_the_right_parts(wired, wired_parts):
    (finding,) = ic.audit(wired.network().subject(), only=["steering"], config={"steering": SETTINGS}).findings
    assert finding.rungs["generalisation"] == "pass"
    assert wired.truth.score(finding)["right"], finding.summary
    assert set(finding.metrics["report_set"]) <= wired_parts


def test_the_map_is_drawn_from_the_stored_run_alone(cli, tmp_path, bare_page):
    settings = SETTINGS | {"development": 2, "held_out": 12, "candidates": 3, "all_rungs": True}
    subject = WIRED[0].network().subject()
    outcome = ic.audit(subject, only=["steering"], config={"steering": settings}, out=tmp_path)
    assert json.loads(cli("report", tmp_path, "--json")[1]) == outcome.to_dict()
    assert "Where the report passes" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_report_that_is_not_there_has_no_mechanism(subject):
    settings = SETTINGS | {"development": 2, "held_out": 4, "all_rungs": True}
    (finding,) = ic.audit(subject, only=["steering"], config={"steering": settings}).findings
    assert finding.rungs["mechanism"] == "not-tested" != finding.rungs["generalisation"]
    assert any("the report was not clearly above zero" in text for text in finding.missing)
