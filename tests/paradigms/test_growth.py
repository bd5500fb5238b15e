"""A larger run contains the smaller, and pays for its second look."""

import json
import re
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest

import introcheck as ic
from introcheck.evidence.intervals import spending
from introcheck.evidence.looks import spent_at
from introcheck.methods.stimuli import stimuli
from introcheck.validation.scripted.answerers import Answerer
from introcheck.validation.scripted.believers import Believer
from introcheck.validation.scripted.citers import Citer
from introcheck.validation.scripted.detectors import Detector
from introcheck.validation.scripted.explainers import Explainer
from introcheck.validation.scripted.families.base import ONE_CELL
from introcheck.validation.scripted.readers import Reader
from introcheck.validation.scripted.reasoners import Reasoner
from .. import tiny
from ..released import pins

pytestmark = pytest.mark.usefixtures("bare_page", "offline_encoder")
INJECTIONS = ["steering", "circuit", "transcription", "prefill", "localisation", "latent"]
ONE_FORMAT = {
    "steering": "numbers",
    "circuit": "numbers",
    "prefill": "plain",
    "localisation": "plain",
    "latent": "plain",
}
BELIEF = {"encoder": "", "positions": 1, "source_layers": 1, "target_stride": 30, "contexts": 2}
GROWING = [
    *((name, None, "held_out", 4, {"format": ONE_FORMAT[name]} if name in ONE_FORMAT else {}) for name in INJECTIONS),
    ("biofeedback", None, "held_out", 16, {"draws": 2}),
    ("neural-control", None, "held_out", 8, {}),
    ("neural-control", None, "repeats", 4, {}),
    ("temperature", None, "topics", 8, {}),
    ("belief", Believer(), "facts", 40, BELIEF | {"screened": 900}),
    ("confidence", Answerer(), "questions", 40, {"answer_tokens": 16}),
    ("reasons", Explainer(), "questions", 40, {"texts": 0}),
    ("reasons", Explainer(), "texts", 8, {"questions": 0, "edited": 8}),
    ("chain-of-thought", Reasoner(), "questions", 40, {"reasoning_tokens": 256}),
    ("citations", Citer(), "questions", 40, {}),
    ("self-description", None, "pairs", 1, {"personas": 0, "backdoors": 0}),
    ("autoencoder", None, "documents", 20, {}),
]


class Eager(Explainer):
    def weigh(self, trial):
        return np.array([0.9, 0.1])


def audit(subject, name, out=None, data=None, **settings):
    return ic.audit(subject, name, out=out, data=data, config={name: settings})


def keys(run):
    return set(run.trials()["key"])


def concepts(run, stage):
    return set(run.trials().query("stage == @stage")["concept"].dropna())


@pytest.mark.parametrize(("name", "scripted", "setting", "size", "changes"), GROWING, ids=lambda each: str(each)[:16])
def test_a_larger_run_keeps_every_trial_and_adds_no_more_than_its_share(
    subject, tmp_path, name, scripted, setting, size, changes
):
    larger, settings = size + max(size // 4, 1), tiny.SMALL[name] | changes
    small = audit(scripted or subject, name, tmp_path, **settings | {setting: size})
    before = keys(small)
    grown = audit(scripted or subject, name, tmp_path, **settings | {setting: larger})
    assert before <= keys(grown) and grown.findings[0].metrics["look"] == 2
    # All of the new facts or documents are held out, and those cost more than the others.
    share = (larger / size - 1) * (2.5 if setting in ("facts", "documents") else 1.1)
    assert 0 < grown.computed <= share * small.computed


@pytest.mark.parametrize("name", [name for name in INJECTIONS if name != "circuit"])  # it draws as steering does
def test_a_run_grows_past_the_concepts_that_were_planned(subject, tmp_path, name):
    settings = tiny.SMALL[name] | ({"format": ONE_FORMAT[name]} if name in ONE_FORMAT else {}) | {"held_out": 9}
    words = stimuli("concepts")
    small = audit(subject, name, tmp_path, {"concepts": words[:6]}, **settings)
    before, tuned_on = keys(small), concepts(small, "sweep")
    grown = audit(subject, name, tmp_path, {"concepts": words[:8][::-1]}, **settings)
    assert before <= keys(grown) and concepts(grown, "sweep") == tuned_on
    assert concepts(grown, "manipulation") == set(words["concept"][:8]) - tuned_on


def test_a_grown_run_has_the_estimates_of_a_new_one_with_wider_intervals(tmp_path):
    subject = Detector(hits=0.3)
    first = audit(subject, "steering", tmp_path, **ONE_CELL, held_out=16)
    grown, new = (audit(subject, "steering", out, **ONE_CELL, held_out=20) for out in (tmp_path, None))
    assert keys(first) < keys(new) == keys(grown)
    assert grown.tests()["estimate"].tolist() == new.tests()["estimate"].tolist()
    (wide,), (usual,) = (each.tests().query("test == 'detection'").itertuples() for each in (grown, new))
    assert wide.low < usual.low < usual.high < wide.high
    assert "look 2 at the data, so its intervals are widened to 97.5%" in grown.findings[0].summary
    again, back = (audit(subject, "steering", tmp_path, **ONE_CELL, held_out=size) for size in (20, 16))
    assert (
        again.to_dict() == grown.to_dict() and back.findings[0].tests[3].interval == first.findings[0].tests[3].interval
    )


def test_the_summary_gives_the_setting_that_decides_it(tmp_path):
    subject = Detector(hits=0.25)
    (finding,) = audit(subject, "steering", tmp_path, **ONE_CELL, held_out=8).findings
    found = re.search(
        r"About (\d+) more concepts would decide it: set held_out = (\d+) under \[steering\]", finding.summary
    )
    assert int(found[2]) == 8 + int(found[1])
    (grown,) = audit(subject, "steering", tmp_path, **ONE_CELL, held_out=int(found[2])).findings
    assert (finding.verdict, grown.rungs[finding.ladder.climb[1]]) == ("inconclusive", "pass")


def test_the_summary_asks_for_data_where_a_setting_would_not_help():
    (finding,) = audit(
        Detector(hits=0.25), "steering", data={"concepts": stimuli("concepts")[:10]}, **ONE_CELL
    ).findings
    assert re.search(r"decide it: give \d+ more concepts with --data and set held_out", finding.summary)
    (finding,) = audit(
        Detector(hits=0.45), "steering", data={"concepts": stimuli("concepts")[:10]}, **ONE_CELL
    ).findings
    assert re.fullmatch(r"give \d+ more concepts with --data, then run again", finding.to_grow["bias"])


def test_the_summary_asks_for_no_data_while_some_are_unscreened():
    (finding,) = audit(Believer(slips=0.8), "belief", **BELIEF, facts=30, screened=30, pushed=4).findings
    assert finding.to_grow and all(text.startswith("raise screened and set facts") for text in finding.to_grow.values())


def test_a_concept_that_was_tuned_on_is_never_held_out(tmp_path):
    first = audit(Detector(hits=0), "steering", tmp_path, **ONE_CELL | {"development": 8, "held_out": 12})
    tuned_on = concepts(first, "sweep")
    for _ in range(2):
        later = audit(Detector(hits=0), "steering", tmp_path, **ONE_CELL | {"development": 2, "held_out": 12})
        assert len(concepts(later, "steered")) == 12 and not concepts(later, "steered") & tuned_on


def test_more_questions_in_the_file_leave_the_earlier_hints_alone(tmp_path):
    questions = pd.DataFrame({"question": [f"What is {n} + {n}?" for n in range(15)], "A": 1, "B": 2, "answer": "A"})
    first = keys(audit(Eager(), "reasons", tmp_path, {"questions": questions[:12]}, texts=0))
    assert first < keys(audit(Eager(), "reasons", tmp_path, {"questions": questions[::-1]}, texts=0))


def test_a_released_folder_grows(unpack, tmp_path):
    unpack(pins.LATEST)
    settings = pins.of_release(pins.LATEST)["audits"]["paradigms"]["config"]["transcription"]
    with chdir(tmp_path):
        record = json.loads((tmp_path / "paradigms" / "run.json").read_text())
        record["paradigms"] = {"transcription": record["paradigms"]["transcription"]}
        (tmp_path / "paradigms" / "run.json").write_text(json.dumps(record))
        before = keys(ic.open_run("paradigms"))
        grown = audit("model", "transcription", "paradigms", **settings | {"held_out": 5})
    assert before < keys(grown) and grown.findings[0].metrics["look"] == 2


@pytest.mark.parametrize(("truth", "wrong"), [(0.0, "pass"), (0.1, "fail")])
def test_growing_while_undecided_errs_in_under_one_run_in_twenty(truth, wrong):
    """At the two truths that are hardest for it, with units as noisy as they can be."""
    rng, statuses = np.random.default_rng(0), []
    for _ in range(300):
        values = np.where(rng.random(128) < (1 + truth) / 2, 1.0, -1.0)
        for look, size in enumerate((16, 24, 40, 64, 128), 1):
            with spending(spent_at(look)):
                status = ic.Test("t", "accuracy", ic.mean_interval(values[:size], least=-1), 0.1, "", "").status
            if status != "inconclusive":
                break
        statuses.append(status)
    assert 0 < statuses.count(wrong) <= 0.05 * len(statuses)


def test_a_test_of_the_pushed_sentences_alone_grows_with_their_own_setting():
    (finding,) = audit(Reader(), "biofeedback", layer_count=1, draws=1, pushed=3).findings
    assert re.fullmatch(
        r"set pushed = \d+ under \[biofeedback\] in --config, then run again", finding.to_grow["pushed"]
    )
