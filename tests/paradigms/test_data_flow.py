"""Data flows one way: prompts into `run`, replies into `score`, and outcomes into `analyse`."""

import json
import re
import shutil

import numpy as np
import pytest

import introcheck as ic
from introcheck.engine.dry_run import estimate_cost
from introcheck.engine.lab import LabContext
from introcheck.engine.store import RunFolder
from introcheck.methods.scoring import stages
from introcheck.paradigms.registry import PARADIGMS
from introcheck.replies.grading import grade
from introcheck.validation.scripted.answerers import Answerer
from introcheck.validation.scripted.citers import Citer
from .. import tiny
from ..released import pins

pytestmark = pytest.mark.usefixtures("bare_page", "offline_encoder")
SMALL_CONFIDENCE = {"confidence": {"level": 1, "questions": 80, "pairs": 0}}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    shutil.unpack_archive(pins.ARCHIVE, folder, filter="data")
    return folder / "paradigms"


@pytest.fixture(scope="module", params=PARADIGMS)
def scored_run(request, released):
    paradigm = PARADIGMS[request.param]
    if paradigm.name == "citations":  # which the release lacks
        return paradigm, ic.audit(Citer(), "citations", config={"citations": {"questions": 80}})._tables["citations"]
    return paradigm, paradigm.outcomes(RunFolder(released).tables(paradigm.name))


def test_an_analysis_reads_no_written_reply_and_scoring_again_changes_nothing(scored_run):
    paradigm, outcomes = scored_run
    replies = ["text", "text_logprobs", "cut_off"]
    bare = outcomes | {name: stage.drop(columns=replies, errors="ignore") for name, stage in stages(outcomes).items()}
    finding = paradigm.finding(outcomes, 0.1).to_dict()
    assert paradigm.finding(bare, 0.1).to_dict() == finding
    assert paradigm.finding(paradigm.outcomes(outcomes), 0.1).to_dict() == finding


def test_every_test_keeps_the_values_that_make_its_estimate(scored_run):
    paradigm, outcomes = scored_run
    for test in paradigm.finding(outcomes, 0.1).tests:
        if test.name == "labels" or np.isnan(test.low):  # the first is a share of items, and not of units
            continue
        total = test.units.sum() if isinstance(test.estimate, int) else test.units.mean()
        assert (len(test.units), total) == (test.n, pytest.approx(test.estimate, abs=1e-6)), test.name


def test_a_fixed_grader_reaches_a_stored_run_and_its_observers(cli, tmp_path, monkeypatch):
    with monkeypatch.context() as broken:
        wrongly = lambda reply, *more: grade(reply, *more)._replace(correct=len(reply) % 2)  # noqa: E731
        broken.setattr("introcheck.paradigms.confidence.scoring.grade", wrongly)
        misgraded = ic.audit(Answerer(), "confidence", out=tmp_path, config=SMALL_CONFIDENCE).to_dict()
    right = ic.audit(Answerer(), "confidence", config=SMALL_CONFIDENCE).to_dict()
    (mended,), (fresh,) = json.loads(cli("report", tmp_path, "--json")[1])["findings"], right["findings"]
    assert mended["tests"] == fresh["tests"] != misgraded["findings"][0]["tests"]
    assert mended["metrics"]["observers"] == fresh["metrics"]["observers"]


def test_a_fixed_grader_reaches_a_released_folder_that_is_judged_anew(cli, released, tmp_path, monkeypatch):
    monkeypatch.setattr("introcheck.paradigms.steering.free_text.outcome", lambda *_: "yes, then the word")
    steering, *_ = json.loads(cli("report", released, "--margin", 0.1, "--json", "--out", tmp_path)[1])["findings"]
    assert steering["metrics"]["free_text"]["successes"] == 1


def reworded(prompts):
    """Every `e`, `i` and `o` becomes a `3` in each text that holds a space, outside its placeholders."""
    if isinstance(prompts, dict):
        return {name: each if name == "pattern" else reworded(each) for name, each in prompts.items()}
    if isinstance(prompts, list):
        return [reworded(each) for each in prompts]
    if not isinstance(prompts, str) or " " not in prompts:
        return prompts
    return re.sub(r"\$\w+|[eio]", lambda found: "3" if len(found[0]) == 1 else found[0], prompts)


def phrases(prompts):
    if isinstance(prompts, dict | list):
        return {each for part in (prompts.values() if isinstance(prompts, dict) else prompts) for each in phrases(part)}
    return {piece for piece in re.split(r"\$\w+", str(prompts)) if len(piece.split()) > 3 and "e" in piece}


@pytest.mark.parametrize("name", PARADIGMS)
def test_every_prompt_of_a_run_is_made_of_those_passed_in(subject, name):
    paradigm, dry, read = PARADIGMS[name], subject.for_dry_run(), set()
    render, fine_tune = dry.render, dry.fine_tune
    dry.render = lambda trial: read.add(render(trial)) or render(trial)

    def recording(training, *rest):
        read.update(render(example.trial) for example in training.examples)
        fine_tune(training, *rest)

    dry.fine_tune = recording
    every_stage = {"steering": {"all_rungs": True}, "circuit": {"bias_steps": 1}, "belief": {"examples": 3}}
    settings = paradigm.configure("quick", tiny.SMALL[name] | every_stage.get(name, {}))
    estimate_cost(lambda lab: paradigm.run(lab, settings), LabContext(dry), reworded(paradigm.prompts))
    assert read and all(re.search(r"[A-Za-z]3|3[a-z]", prompt) for prompt in read)
    everything = "\n".join(read)
    assert [phrase for phrase in phrases(paradigm.prompts) if phrase in everything] == []
