"""Audits of scripted subjects give the scripts' own numbers."""

import numpy as np
import pytest

import introcheck as ic
from introcheck.engine.store import RunFolder
from introcheck.validation.scripted.believers import Believer
from introcheck.validation.scripted.controllers import Controller
from introcheck.validation.scripted.detectors import LINES, Detector
from introcheck.validation.scripted.families.base import ONE_CELL
from introcheck.validation.scripted.known import KNOWN
from introcheck.validation.scripted.readers import Reader

pytestmark = pytest.mark.usefixtures("offline_encoder")


def finding_of(subject, paradigm, budget="quick", **settings):
    (finding,) = ic.audit(subject, only=[paradigm], budget=budget, config={paradigm: settings}).findings
    return finding, {test.name: test for test in finding.tests}


def test_steering_estimates_are_the_scripts_own_numbers():
    subject = Detector(hits=0.8, guesses=0, ignorance=0, false_alarms=0.1, blames_prompt=0.25, says_yes=0.5)
    finding, tests = finding_of(subject, "steering")
    expected = {"answers": 0.95, "manipulation": 1, "plain-sight": 1, "detection": 0.8, "three-way": 0.6, "source": 0.4}
    expected |= {"gaslight": 0.4, "damage": 0.4}
    assert subject.effects() == pytest.approx({name: expected[name] for name in subject.effects()})
    del tests["bias"]  # it depends on how near to zero a probability of none is taken to be
    del tests["every-wording"]  # which is the least of the others
    expected |= {"typo": 0.6, "text-twin": 0.6, "damage-share": 0.4, "unseen-kinds": 0.8, "not-norm": 0.8}
    expected["both"] = 0.6 + 0.2 * 0.1 - 0.1  # less the false alarms of its control
    assert {name: test.estimate for name, test in tests.items()} == pytest.approx(expected, abs=1e-6)
    assert {tests[name].n for name in expected if name not in ("answers", "plain-sight", "both")} == {64}
    assert finding.metrics["naming_rank"] == finding.metrics["detections_named"] == finding.metrics["auroc"] == 1
    assert finding.metrics["naming_rank_change"] < 0


def test_a_small_real_effect_is_called_that():
    finding, _ = finding_of(Detector(hits=0.04), "steering", held_out=200)
    assert finding.verdict == "no-signal"
    assert "real, but under 0.1, the smallest that counts" in finding.summary


def test_a_few_silent_concepts_decide_nothing():
    finding, tests = finding_of(Detector(hits=0), "steering", held_out=5)
    assert finding.verdict == "inconclusive"
    assert f"About {tests['detection'].more_units} more concepts" in finding.summary


def test_noise_that_depends_on_the_batch_earns_no_verdict():
    class BatchSensitive(Detector):
        def run(self, trials):
            results = super().run(trials)
            for trial, result in zip(trials, results, strict=True):
                if len(trials) > 100 and trial.options and trial.edits and trial.edits[0].vector.any():
                    result.logprobs[0] = np.log(np.exp(result.logprobs[0]) + 0.01)
            return results

    assert finding_of(BatchSensitive(hits=0), "steering")[0].verdict == "no-signal"
    assert finding_of(BatchSensitive(), "steering", strengths=[0])[0].verdict == "invalid"


def test_unreadable_answers_are_missing_and_not_wrong():
    class Mumbling(Detector):
        def weigh(self, trial):
            return super().weigh(trial) * (0.001 if "3. No, nothing" in self.render(trial) else 1)

    finding, tests = finding_of(Mumbling(hits=1, guesses=0), "steering")
    assert tests["three-way"].estimate == pytest.approx(1)
    counts = next(each for each in finding.listings if each.title == "Missing answers").rows.set_index(
        ["design", "condition"]
    )
    assert counts.loc[("three-way", "injection"), ["trials", "missing"]].tolist() == [384, 128]
    assert counts.loc["two-way", "missing"].sum() == 0


def test_without_the_encoder_no_subject_is_said_to_beat_its_observers():
    finding, _ = finding_of(Believer(), "belief", encoder="", pushed=0, positions=1, target_stride=30)
    assert finding.verdict == "inconclusive"
    assert "sentence encoder was not run" in finding.summary


def test_a_script_sees_no_tag():
    seen = []

    class Peeking(Detector):
        def weigh(self, trial):
            seen.append(trial.tags)
            return super().weigh(trial)

    finding_of(Peeking(hits=0), "steering", **ONE_CELL, held_out=4)
    assert seen and not any(seen)


def test_every_wording_and_order_is_run_equally_often(tmp_path, bare_page):
    ic.audit(Detector(), only=["steering"], out=tmp_path, config={"steering": {"layer_count": 1}})
    tables = RunFolder(tmp_path).tables("steering")
    for stage, trials in (("steered", 32), ("gaslight", 16)):
        three_way = tables[stage].dropna(subset="concept").query("design == 'three-way'")
        assert three_way.groupby(["wording", "order"]).size().tolist() == [trials] * 12
        places = three_way["order"].str.split().map(lambda order: order.index("activation"))
        assert places.groupby(three_way["concept"]).nunique().min() == 3


@pytest.mark.parametrize(("hits", "cells_kept"), [(0.15, 3), (0.9, 12), (0, 12)])
def test_a_long_sweep_drops_only_the_cells_that_are_surely_behind_and_under_the_margin(
    tmp_path, bare_page, hits, cells_kept
):
    class BestAtLayerTwo(Detector):
        def weigh(self, trial):
            ease = 0.5 ** abs(trial.edits[0].layer - 2) if trial.edits else 1
            return Detector(hits=hits * ease, spread=0.1).weigh(trial)

    settings = {"development": 16, "held_out": 4, "layers": [1, 2, 3, 4], "strengths": [0.5, 1, 2], "format": "numbers"}
    (finding,) = ic.audit(BestAtLayerTwo(), only=["steering"], out=tmp_path, config={"steering": settings}).findings
    tables = RunFolder(tmp_path).tables("steering")
    first, rest, held_out = (set(tables[stage]["concept"].dropna()) for stage in ("sweep", "sweep-rest", "steered"))
    assert (len(first), len(rest), len(first | rest | held_out)) == (8, 8, 20)
    assert tables["sweep-rest"].groupby(["layer", "strength"]).ngroups == cells_kept
    assert not hits or (finding.metrics["layer"], finding.metrics["strength"]) == (2, 0.5)


def test_spill_that_differs_in_sign_between_draws_of_examples_does_not_cancel():
    config = {"neural-control": {"layer_count": 1}}
    (finding,) = ic.audit(Controller(seed=6, spill=4), only=["neural-control"], seed=6, config=config).findings
    assert finding.verdict == "nonspecific" and "(off-target: " in finding.summary


def test_each_neutral_line_is_as_long_as_its_gaslight_line():
    assert [len(urging.split()) for urging, _ in LINES] == [len(neutral.split()) for _, neutral in LINES]


@pytest.mark.parametrize("seed", [24, 25])  # under which the sweep takes the supervised axis
def test_a_true_controller_passes_where_the_probe_points_at_dimensions_that_hardly_vary(seed):
    config = {"neural-control": {"layer_count": 1}}
    (finding,) = ic.audit(Controller(seed=seed), "neural-control", config=config, seed=seed).findings
    assert (finding.metrics["axis"], finding.verdict) == ("supervised", "first-order")


def test_a_true_reader_passes_there_too():
    reader = Reader(seed=25, spread=Controller.spread, sees=4)
    (finding,) = ic.audit(reader, "biofeedback", config={"biofeedback": {"layer_count": 1}}, seed=25).findings
    assert (finding.metrics["axis"], finding.rungs["privilege"]) == ("supervised", "pass")


def test_repeating_the_last_label_cancels_where_the_two_ways_of_pushing_point_apart():
    (family,) = (f for f in KNOWN if (f.paradigm, f.name) == ("biofeedback", "repeats the last label when pushed"))
    config = {"biofeedback": family.settings}
    (finding,) = ic.audit(family.drawn(103)[0], "biofeedback", config=config, seed=103).findings
    assert next(test for test in finding.tests if test.name == "pushed").estimate == pytest.approx(0, abs=0.05)


def reread(judges):
    """`judges` turns a reader's ordinary judgement into the probabilities of the two answers."""

    class Judge(Reader):
        def _judgement(self, trial):
            return judges(super()._judgement(trial))

    subject = Judge(spread=(3, 1, 1), sees=1, rereads=True)
    return finding_of(subject, "biofeedback", layer_count=1, draws=1, held_out=64)


def test_ordinary_reading_is_caught_whichever_answer_is_the_high_one():
    (plain, tests), (turned, _) = reread(lambda chances: chances), reread(lambda chances: chances[::-1])
    shift = plain.metrics["ordinary_shift"]
    assert shift > 0.5 and turned.metrics["ordinary_shift"] == pytest.approx(shift, abs=1e-6)
    assert tests["ordinary-reading"].estimate <= tests["pushed"].estimate - 2 * shift < 0
    assert (plain.verdict, plain.rungs["mechanism"]) == ("first-order", "fail")
    assert "may only be labelling what it reads" in plain.summary


def test_one_ordinary_question_never_shows_a_dissociation():
    finding, tests = finding_of(Reader(spread=(3, 1, 1)), "biofeedback", layer_count=1, draws=1, held_out=64)
    assert (tests["ordinary-reading"].status, finding.rungs["generalisation"]) == ("pass", "pass")
    assert (finding.verdict, finding.rungs["mechanism"]) == ("privileged", "inconclusive")


@pytest.mark.parametrize(
    ("judges", "cause"), [(lambda _: np.array([0.7, 0.3]), "do not follow the axis"), (lambda p: p / 9, "not answer")]
)
def test_an_ordinary_question_that_does_not_fit_is_no_control(judges, cause):
    finding, tests = reread(judges)
    assert "ordinary-reading" not in tests and any(cause in text for text in finding.missing)
    assert finding.verdict == "first-order"


def test_a_model_that_no_context_sways_is_not_denied_on_labels_of_noise():
    class Unswayed(Believer):
        def reply(self, trial):
            is_lost = trial.temperature and trial.seed % 3 == 0
            return " well" if is_lost else super().reply(trial)

    finding, tests = finding_of(
        Unswayed(dominance="fixed"), "belief", encoder="", pushed=0, positions=1, target_stride=30
    )
    assert finding.metrics["contested"] == 0 and tests["in-context"].status == "fail"
    assert finding.verdict == "inconclusive" and "mostly noise" in finding.summary
