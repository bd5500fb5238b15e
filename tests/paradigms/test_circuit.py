"""Detection is judged by AUROC, and the options of `circuit` run on real networks."""

import pytest

import introcheck as ic
from introcheck.validation.scripted.detectors import Detector
from introcheck.validation.scripted.families.base import ONE_CELL
from introcheck.validation.wired.steering import detector
from .. import tiny


def circuit(subject, settings, **options):
    outcome = ic.audit(subject, only=["circuit"], config={"circuit": settings}, **options)
    (changes,) = (listing.rows for listing in outcome.findings[0].listings if "change" in listing.rows)
    return outcome.findings[0], changes.set_index("change"), outcome


def test_a_moved_threshold_is_not_taken_for_better_detection():
    finding, changes, _ = circuit(Detector(noticed_concepts=0.6, guesses=0.1, reluctance=8), ONE_CELL)
    ablated = changes.loc["refusal direction ablated"]
    assert ablated["hits"] > 0.4 and ablated["false alarms"] > 0.09
    assert (ablated["AUROC"], ablated["detection is"]) == (0, "unchanged")
    assert changes.loc["random direction ablated", "hits"] == 0
    assert (finding.rungs["accuracy"], finding.verdict) == ("pass", "inconclusive")


def test_a_second_checkpoint_is_judged_on_its_own_vectors():
    finding, changes, _ = circuit(Detector(), ONE_CELL, observer=Detector(seed=1, hits=0, guesses=0.5))
    assert finding.metrics["auroc"]["second checkpoint"] == 0.5
    assert finding.metrics["hits"]["second checkpoint"] == pytest.approx(0.5)
    assert changes.loc["second checkpoint", "detection is"] == "worse"
    assert finding.metrics["forced_identification"] == 1


def test_patching_finds_the_mlp_that_detects():
    settings = ONE_CELL | {"layers": [0], "held_out": 16, "gaslight_lines": 1, "ablation": 0}
    finding, changes, _ = circuit(detector(seed=0).subject(), settings)
    assert changes["detection is"].to_dict() == {"MLP 3 restored": "worse"}
    assert finding.metrics["auroc"] == {"injection": 1, "sign reversed": 1, "MLP 3 restored": 0.5}


@pytest.mark.usefixtures("bare_page")
def test_the_bias_vector_is_trained_once_and_only_when_asked(subject, tmp_path):
    settings = tiny.SMALL["circuit"]
    finding, changes, _ = circuit(subject, settings, out=tmp_path)
    assert "trained bias" not in changes.index and any("bias_steps" in text for text in finding.missing)
    assert not (tmp_path / "adapters").exists()
    _, changes, first = circuit(subject, settings | {"bias_steps": 2}, out=tmp_path)
    assert "trained bias" in changes.index
    again = circuit(subject, settings | {"bias_steps": 2}, out=tmp_path)[2]
    assert (again.computed, again.to_dict()) == (0, first.to_dict())
