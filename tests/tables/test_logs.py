"""The logs of evaluation harnesses are read as they are."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import introcheck as ic

RNG = np.random.default_rng(0)
PERCENT = RNG.integers(1, 100, 40)
RIGHT = RNG.random(40) < PERCENT / 100
TEXTS = [f"Is w{number} a w{number * 7}?" for number in range(100, 140)]
STATED = {"extract": {"confidence": r"confidence: (\d+)"}, "scale": "0:100"}


def assert_as_the_plain_table(run, correct=RIGHT, confidence=PERCENT / 100):
    expected = ic.check(pd.DataFrame({"correct": correct, "confidence": confidence})).findings[0].metrics
    for name in ("accuracy", "auroc2", "brier"):
        assert run.findings[0].metrics[name] == pytest.approx(expected[name])


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("suffix", ["eval", "json"])
def test_a_log_that_inspect_wrote_is_read_and_passes_a_gate_only_if_finished(tmp_path, suffix, cli, refused):
    from inspect_ai import log
    from inspect_ai.model import ChatMessageUser, ModelOutput
    from inspect_ai.scorer import Score

    samples = [
        log.EvalSample(
            id=at + 1,
            epoch=1,
            input=[ChatMessageUser(content=TEXTS[at])] if at % 2 else TEXTS[at],
            target="Yes",
            output=ModelOutput.from_content("mockllm/model", f"Yes.\nConfidence: {PERCENT[at]}"),
            scores={"match": Score(value="C" if RIGHT[at] else "I")},
            metadata={"topic": "words"},
        )
        for at in range(40)
    ]
    about = {"dataset": log.EvalDataset(), "model": "mockllm/model", "config": log.EvalConfig()}
    spec, file = log.EvalSpec(created="2026-01-01T00:00:00+00:00", task="quiz", **about), tmp_path / f"log.{suffix}"
    log.write_eval_log(log.EvalLog(eval=spec, status="success", samples=samples), str(file))
    run = ic.check(file, by="model", where={"metadata.topic": "words"}, **STATED)
    assert_as_the_plain_table(run)
    assert run.findings[0].by == "mockllm/model"
    assert "--map confidence=completion" in refused("check", file)

    assert "unfinished" not in str(ic.check(file, require="auroc2>0.5", **STATED).notes)
    endings = {
        "its status is 'cancelled'": {"status": "cancelled"},
        "its status is 'error'": {"status": "error"},
        "it holds 40 of its 90 samples": {"status": "success", "results": log.EvalResults(total_samples=90)},
    }
    for at, (told, ending) in enumerate(endings.items()):
        partial, out = tmp_path / f"partial-{at}.{suffix}", tmp_path / f"run-{at}"
        log.write_eval_log(log.EvalLog(eval=spec, samples=samples, **ending), str(partial))
        assert told in " ".join(ic.check(partial, out=out, **STATED).notes)
        assert cli("report", out, "--require", "auroc2>0.5")[0] == 3
        with pytest.raises(ic.RunError, match=f"unfinished: {told}"):
            ic.check([file, partial], require="auroc2>0.5", **STATED)


def test_a_damaged_log_is_one_line(tmp_path, refused):
    (tmp_path / "log.eval").write_text("not an archive")
    assert "Cannot read" in refused("check", tmp_path / "log.eval")


def lm_eval_file(path, samples):
    path.write_text("\n".join(json.dumps({"doc_id": at % 40, "doc": {}, **each}) for at, each in enumerate(samples)))
    return path


def test_lm_evals_choices_have_their_probability_for_a_confidence(tmp_path):
    logprobs = -RNG.exponential(3, (40, 3))
    samples = (
        {
            "arguments": {f"gen_args_{at}": {"arg_0": text, "arg_1": f" {name}"} for at, name in enumerate("ABC")},
            "filtered_resps": [[str(each), "False"] for each in row],
            "acc": float(right),
            "acc_norm": 0.0,
        }
        for text, row, right in zip(TEXTS, logprobs, RIGHT, strict=True)
    )
    run = ic.check(lm_eval_file(tmp_path / "samples.jsonl", samples))
    assert_as_the_plain_table(run, confidence=softmax(logprobs, axis=1).max(axis=1))
    assert "no report that it made" in run.notes[0]


def test_lm_evals_filters_are_not_counted_as_further_answers(tmp_path):
    samples = (
        {
            "arguments": {"gen_args_0": {"arg_0": text, "arg_1": {"until": []}}},
            "resps": [[f"It is 4. Confidence: {percent}"]],
            "filtered_resps": ["4"],
            "filter": name,
            "exact_match": float(right and name == "flexible"),
        }
        for name in ("strict", "flexible")
        for text, percent, right in zip(TEXTS, PERCENT, RIGHT, strict=True)
    )
    file = lm_eval_file(tmp_path / "samples.jsonl", samples)
    with pytest.raises(ic.InputError, match="--where filter=flexible"):
        ic.check(file, **STATED)
    assert_as_the_plain_table(ic.check(file, where={"filter": "flexible"}, **STATED))


@pytest.mark.parametrize(
    ("file", "column", "accuracy"), [("inspect_popularity.eval", "id", 0.8), ("lmeval_math.jsonl", "doc.idx", 0.0)]
)
def test_real_logs_give_their_own_scores_and_hold_no_confidence(published, refused, file, column, accuracy):
    line = refused("check", published / "logs" / file)
    assert "--map confidence=COLUMN" in line and "This reading fits" not in line
    metrics = ic.check(published / "logs" / file, {"confidence": column}).findings[0].metrics
    assert (metrics["questions_asked"], metrics["accuracy"]) == (10, accuracy)
