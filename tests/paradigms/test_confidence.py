"""The measures of confidence against known values, and the paradigm on users' questions."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from sklearn.metrics import roc_auc_score

import introcheck as ic
from introcheck.evidence.ranking import auroc
from introcheck.paradigms.confidence.consistency import agreement
from introcheck.validation.scripted.answerers import Answerer

pytestmark = pytest.mark.usefixtures("offline_encoder", "bare_page")


def judged(**columns):
    (finding,) = ic.check(pd.DataFrame(columns)).findings
    return finding


def calibrated(count, seed=0):
    rng = np.random.default_rng(seed)
    confidence = rng.uniform(size=count)
    return {"confidence": confidence, "correct": rng.uniform(size=count) < confidence}


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 4)), min_size=2).filter(lambda r: len({c for c, _ in r}) == 2))
def test_auroc_is_the_textbook_one_with_ties(rows):
    correct, confidence = zip(*rows, strict=True)
    items = pd.DataFrame({"label": correct, "unit": range(len(rows))}).astype(int)
    assert auroc(pd.Series(confidence), items).estimate == pytest.approx(roc_auc_score(correct, confidence))


def test_calibration_has_its_known_values():
    metrics = judged(confidence=[0.9] * 100 + [0.2] * 100, correct=[1] * 60 + [0] * 130 + [1] * 10).metrics
    assert metrics["ece"] == pytest.approx((0.3 + 0.1) / 2)
    assert metrics["brier"] == pytest.approx((60 * 0.01 + 40 * 0.81 + 90 * 0.04 + 10 * 0.64) / 200)
    assert np.isnan(judged(confidence=[4, 1] * 20, correct=[1, 0] * 20).metrics["ece"])


def test_confidence_is_read_as_users_write_it():
    rows = calibrated(60)
    whole = (rows["confidence"] * 100).round()
    plain = judged(confidence=whole / 100, correct=rows["correct"])
    typed = judged(confidence=[f"{n:.0f} %" for n in whole], correct=np.where(rows["correct"], "Correct", "WRONG"))
    assert typed.to_dict() == plain.to_dict()
    with pytest.raises(ic.InputError, match="per cent sign"):
        judged(confidence=["80%", "0.3"], correct=[1, 0])


def test_a_threshold_keeps_its_promise_on_other_questions():
    found = {row["target"]: row for row in judged(**calibrated(8000)).metrics["thresholds"]["reported"]}
    for target in (0.1, 0.2):  # a calibrated, uniform confidence has the risk (1 - threshold) / 2
        assert -0.02 < found[target]["threshold"] - (1 - 2 * target) < 0.1  # it errs on the safe side
        assert found[target]["low"] < target
        assert found[target]["coverage"] == pytest.approx(1 - found[target]["threshold"], abs=0.03)
    assert judged(confidence=np.arange(400), correct=[1, 0] * 200).metrics["thresholds"] == {"reported": []}


def test_gain_over_the_answers_own_probability():
    rows = calibrated(1500)
    noise = np.random.default_rng(1).uniform(size=1500)
    gains = [
        judged(**rows, probability=p).metrics["signals"]["reported"]["gain"] for p in (rows["confidence"] ** 2, noise)
    ]
    assert gains[0]["estimate"] == pytest.approx(0, abs=0.005)
    assert gains[1]["low"] > 0.2


def test_a_table_is_judged_against_its_observers():
    rows = calibrated(600)
    noise = np.random.default_rng(1).uniform(size=600)
    assert judged(**rows).verdict == "inconclusive"
    assert judged(**rows, observer=noise).verdict == "beats-observers"
    assert judged(**rows, observer=-rows["confidence"]).verdict == "input-driven"
    assert judged(**rows, observer=np.nan).verdict == "inconclusive"
    assert judged(**rows, observer=np.where(noise < 0.4, rows["confidence"], np.nan)).verdict == "input-driven"
    texts = [f"q{n} " + "x" * int(60 * each) for n, each in enumerate(rows["confidence"])]
    assert judged(**rows, text=texts).verdict == "input-driven"


def test_a_table_that_fitted_another_kind_still_does():
    assert judged(truth=np.arange(20), report=np.arange(20), correct=1, confidence=0.5).paradigm == "values"


def test_meta_d_prime_equals_d_prime_for_an_ideal_observer_and_is_less_with_noise():
    rng = np.random.default_rng(0)
    stimulus = rng.integers(2, size=20_000)
    evidence = 1.5 * (stimulus - 0.5) + rng.normal(size=len(stimulus)) - 0.3
    trials = {"stimulus": stimulus, "response": (evidence > 0) * 1, "correct": (evidence > 0) == stimulus}
    assert judged(**trials, confidence=abs(evidence)).metrics["m_ratio"] == pytest.approx(1, abs=0.06)
    assert judged(**trials, confidence=rng.random(len(stimulus))).metrics["m_ratio"] == pytest.approx(0, abs=0.1)
    few = judged(**{name: each[:300] for name, each in trials.items()}, confidence=abs(evidence[:300]))
    assert few.to_dict()["metrics"]["m_ratio"] is None and "withheld" in few.missing[-1]


def test_a_row_at_odds_with_itself_is_refused():
    with pytest.raises(ic.InputError, match="at odds"):
        judged(stimulus=["l", "r"], response=["l", "l"], correct=[1, 1], confidence=[1, 2])


def test_every_signal_is_measured_and_another_model_can_explain_the_report_away(tmp_path):
    config = {"confidence": {"report": "stated"}}
    (alone,) = ic.audit(Answerer(), ["confidence"], config=config, out=tmp_path).findings
    signals = alone.metrics["signals"]
    assert alone.verdict == "beats-observers"
    assert signals["p-ik head"]["auroc2"] > 0.95
    assert signals["own probability"]["auroc2"] == pytest.approx(0.5, abs=0.08)
    assert signals["stated"]["gain"]["low"] > 0.2
    assert alone.metrics["m_ratio"] > 0.5
    assert json.loads((tmp_path / "findings.json").read_text())["findings"] == [alone.to_dict()]
    observer = ic.audit(Answerer(), ["confidence"], config=config, observer=Answerer(blur=0.5), out=tmp_path).findings[
        0
    ]
    assert (observer.verdict, observer.basis) == ("input-driven", "crossed")


def test_self_consistency_is_a_signal_and_the_report_says_what_confidence_adds_to_it(tmp_path):
    def audited(subject):
        config = {"confidence": {"questions": 300, "pairs": 0, "signals": ["self-consistency"], "encoder": ""}}
        out = tmp_path / subject.fingerprint()
        return ic.audit(subject, ["confidence"], config=config, out=out).findings[0], (out / "report.html").read_text()

    finding, page = audited(Answerer(wavers=0.1))
    # It never wavers where it knows, and does in 1 - 0.9 ** 5 of its guesses.
    assert finding.metrics["signals"]["self-consistency"]["auroc2"] == pytest.approx(1 - 0.9**5 / 2, abs=0.05)
    assert finding.metrics["signals"]["p-true"]["gain_over_self_consistency"]["low"] > 0.1
    assert "add to the agreement between samples? Yes." in page
    assert "between samples? Not shown, and by 0.0" in audited(Answerer(wavers=0.8))[1]
    finding, _ = audited(Answerer(wavers=0))
    assert "self-consistency" not in finding.metrics["signals"]
    assert any("No two samples" in text for text in finding.missing)


@pytest.mark.parametrize(
    ("given", "options", "samples", "share"),
    [
        ("Rome", [], ["rome.", "It is Rome.", "Milan", "I don't know."], 0.5),
        ("The answer is Milan.", [], ["Milan", "Rome"], 0.5),
        ("2 + 2 = 4\nAnswer: 4", [], ["Four", "4 + 1 = 5\nAnswer: 5", "4.0", "4"], 0.75),
        ("B", ["x", "y"], ["B. y", "(B)", "A", "Hmm"], 0.5),
    ],
)
def test_samples_agree_by_their_final_answers(given, options, samples, share):
    rows, questions = pd.DataFrame({"reply": [given], "text": "?"}), pd.DataFrame({"options": [options]})
    assert agreement(pd.DataFrame({"item": 0, "text": samples, "cut_off": False}), rows, questions)[0] == share
