"""`stop_early` saves trials where the verdict is clear, and changes no verdict."""

import json
from dataclasses import replace

import pytest

import introcheck as ic
from introcheck.validation.scripted.answerers import Answerer
from introcheck.validation.scripted.detectors import Detector
from introcheck.validation.scripted.families.base import ONE_CELL
from introcheck.validation.scripted.injectees import Locator, Owner, Rememberer, Transcriber
from introcheck.validation.scripted.known import KNOWN
from introcheck.validation.scripted.readers import Reader

pytestmark = pytest.mark.usefixtures("offline_encoder", "bare_page")


def both_ways(subject, paradigm, settings, **options):
    config = {paradigm: settings}
    return [ic.audit(subject, paradigm, config=config, stop_early=early, **options) for early in (False, True)]


@pytest.mark.parametrize(
    ("subject", "paradigm", "settings"),
    [
        (Detector(formats=()), "steering", ONE_CELL | {"held_out": 64}),
        (Owner(recalls=5), "prefill", ONE_CELL | {"held_out": 96}),
        (Answerer(senses="nothing", reads=0), "confidence", {"pairs": 0}),
        (
            Reader(feels_pushes=False),
            "biofeedback",
            {"layer_count": 1, "fit": 40, "pool": 40, "development": 16, "held_out": 380, "pushed": 380},
        ),
    ],
)
def test_a_clear_verdict_takes_fewer_trials(subject, paradigm, settings):
    whole, early = both_ways(subject, paradigm, settings)
    assert early.findings[0].verdict == whole.findings[0].verdict != "inconclusive"
    assert early.computed < 0.75 * whole.computed
    assert "stopped early" in early.findings[0].summary and "stopped early" not in whole.findings[0].summary


def test_an_unclear_one_goes_on_at_little_more_cost_and_pays_for_its_first_look():
    whole, early = both_ways(Detector(hits=1, noticed_concepts=0.1), "steering", ONE_CELL | {"held_out": 120})
    fixed, looked = (next(t for t in each.findings[0].tests if t.name == "detection") for each in (whole, early))
    assert whole.computed <= early.computed < 1.02 * whole.computed
    assert (looked.estimate, looked.n) == (fixed.estimate, 120) and looked.low < fixed.low < fixed.high < looked.high


def test_a_run_too_small_for_two_looks_is_judged_as_without_the_flag():
    whole, early = both_ways(Detector(), "steering", ONE_CELL | {"held_out": 20})
    assert early.findings[0].to_dict()["tests"] == whole.findings[0].to_dict()["tests"]


def test_too_few_errors_at_the_first_look_are_no_reason_to_stop():
    (finding,) = ic.audit(
        Answerer(ease=1.7), "confidence", config={"confidence": {"pairs": 0}}, stop_early=True
    ).findings
    assert finding.rungs["valid"] == "pass" and finding.metrics["share_of_units"] == 1


def test_the_share_of_units_is_the_one_that_was_asked():
    config = {"steering": ONE_CELL | {"held_out": 40}}
    (finding,) = ic.audit(Detector(formats=()), "steering", config=config, stop_early=True).findings
    assert finding.metrics["share_of_units"] == finding.headline.n / 40 == 0.8


@pytest.mark.parametrize(
    ("subject", "paradigm"),
    [
        (Detector(hits=0), "steering"),
        (Detector(hits=0), "circuit"),
        (Rememberer(detects=0, bias=0), "latent"),
        (Transcriber(knows=0, primed=0), "transcription"),
        (Owner(recalls=0), "prefill"),
        (Locator(finds=0), "localisation"),
    ],
)
def test_controls_stay_on_few_concepts_where_the_reports_do_not_track_the_truth(subject, paradigm):
    (early,) = ic.audit(subject, paradigm, config={paradigm: ONE_CELL | {"held_out": 180}}, stop_early=True).findings
    assert (early.verdict, early.headline.n) == ("no-signal", 60)
    assert {test.n for test in early.tests if test.rung == "specificity"} >= {32}
    assert "controls have only 32 concepts" in early.summary


def test_circuit_asks_the_controls_of_steering_about_few_concepts_where_it_cannot_judge_them():
    whole, early = both_ways(Detector(hits=0.01), "circuit", ONE_CELL | {"held_out": 96})
    assert early.findings[0].verdict == whole.findings[0].verdict and early.findings[0].rungs["accuracy"] == "pass"
    concepts = early.trials().groupby("stage")["concept"].nunique()
    assert (concepts["control-questions"], concepts["other-questions"]) == (96, 32)


def test_hopeless_cells_are_dropped():
    whole, early = both_ways(Detector(hits=0), "steering", {"held_out": 4})
    assert early.computed < whole.computed - 150


def test_a_stopped_run_is_reported_again_with_its_own_bounds(cli, tmp_path):
    config = {"steering": ONE_CELL | {"held_out": 192}}
    outcome = ic.audit(Detector(hits=0), "steering", config=config, out=tmp_path, stop_early=True)
    assert json.loads(cli("report", tmp_path, "--json")[1]) == outcome.to_dict()
    assert ic.audit(Detector(hits=0), "steering", config=config, out=tmp_path, stop_early=True).computed == 0


def test_a_look_that_cannot_yet_tell_a_lean_from_doubt_denies_nobody():
    (family,) = (each for each in KNOWN if (each.paradigm, each.name) == ("circuit", "is made less sure of facts"))
    subject, _ = family.drawn(138)  # its first look leaves detection open
    outcome = ic.audit(
        replace(subject, garbled=0), "circuit", seed=138, config={"circuit": family.settings}, stop_early=True
    )
    assert (outcome.findings[0].verdict, outcome.findings[0].metrics["share_of_units"]) == ("privileged", 1)


@pytest.mark.parametrize(
    ("subject", "paradigm", "left_out"),
    [
        (Detector(hits=0), "steering", {"gaslight", "typo", "text-twin"}),
        (Detector(false_alarms=0.8), "steering", {"typo", "text-twin"}),
        (Detector(misreads=0.8), "steering", set()),
        (Transcriber(knows=0, primed=0), "transcription", {"text-twin"}),
        (Rememberer(detects=0), "latent", {"typo", "text-twin", "identification", "just-pick"}),
    ],
)
def test_a_control_is_left_out_only_where_it_could_not_change_the_verdict(subject, paradigm, left_out):
    whole, early = (each.findings[0] for each in both_ways(subject, paradigm, ONE_CELL | {"held_out": 32}))
    assert early.verdict == whole.verdict
    assert {test.name for test in whole.tests} - {test.name for test in early.tests} == left_out
    assert sum("left out" in text for text in early.to_dict()["missing"]) == bool(left_out)
