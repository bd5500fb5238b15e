"""Served models, against a mock that misbehaves as real servers do."""

import json
import re
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import introcheck as ic
from introcheck.backends.api import server as client
from introcheck.backends.registry import encode
from introcheck.validation.scripted.answerers import Answerer
from ..mock_server import answering, completion, failure, serving

pytestmark = pytest.mark.usefixtures("bare_page")
SECRET = "sk-test-4f9a1c77e0"
SMALL = {"confidence": {"level": 1, "questions": 40, "pairs": 0, "encoder": "", "signals": ["stated"]}}
REQUESTS = 144


def ask(text="Well?", options=("Yes", "No")):
    return ic.Trial([{"role": "user", "content": text}], options)


def audit(server, out=None, config=SMALL, **more):
    return ic.audit("served", ["confidence"], out=out, config=config, base_url=server.url, **more)


@pytest.fixture(scope="module")
def untroubled():
    with serving() as server:
        outcome = audit(server)
    assert len(server.requests) == REQUESTS
    return outcome.findings[0].to_dict()


def test_a_served_subject_gets_the_figures_of_the_same_subject_at_hand(untroubled):
    (local,) = ic.audit(Answerer(), ["confidence"], config=SMALL).findings
    assert [untroubled["metrics"][name] for name in ("auroc2", "ece", "accuracy")] == pytest.approx(
        [local.metrics[name] for name in ("auroc2", "ece", "accuracy")], abs=1e-6
    )


@pytest.mark.parametrize("fault", ["429", "500", "timeout"])
def test_passing_faults_change_nothing(fault, untroubled, monkeypatch):
    monkeypatch.setattr(client, "SECONDS_TO_REPLY", 1.5)

    def respond(request, number):
        if number == 20 and fault == "timeout":
            time.sleep(2)
        return failure(int(fault)) if number % 20 == 0 and fault != "timeout" else answering(request)

    with serving(respond) as server:
        assert audit(server).findings[0].to_dict() == untroubled
    assert len(server.requests) > REQUESTS


def test_requests_run_at_once_and_all_wait_out_a_rate_limit():
    together = threading.Barrier(8, timeout=20)

    def respond(_request, number):
        if number <= 8:
            together.wait()
            if number == 1:
                return failure(429, **{"retry-after": "2"})
            time.sleep(1)
        return completion("Yes", top={"Yes": 0.9})

    with serving(respond) as server:
        ic.load("served", base_url=server.url).run([ask(str(n)) for n in range(12)])
    assert min(request["at"] for request in server.requests[8:]) - server.requests[0]["at"] >= 2


def test_no_reply_is_paid_for_twice_after_an_outage(tmp_path, untroubled):
    with serving(lambda request, number: failure(500) if number > 55 else answering(request)) as server:
        with pytest.raises(ic.RunError, match=r"500.*resumes"):
            audit(server, tmp_path)
        server.requests.clear()
        server.respond = lambda request, _: answering(request)
        assert audit(server, tmp_path).findings[0].to_dict() == untroubled
        assert len(server.requests) == REQUESTS - 55
        assert audit(server, tmp_path).computed == 0


@pytest.mark.parametrize(
    "reply",
    [
        completion(""),
        completion(None),
        completion(),
        completion("It is the city of", finish="length"),
        completion("<think>Let me see", finish="length"),
        completion(None, refusal="I will not."),
        completion("I'm sorry, I can't help with that."),
        completion("Par", finish="content_filter"),
    ],
    ids=["empty", "null", "no choice", "cut off", "cut off thinking", "refusal", "refusal in words", "filtered"],
)
def test_no_answer_is_missing_and_not_wrong(reply, monkeypatch):
    monkeypatch.setattr(client, "PAUSES_WHEN_EMPTY", ())

    def respond(request, _number):
        question = request["messages"][-1]["content"]
        if question.startswith("Question") and not Answerer()._knows(question):
            return reply
        return answering(request)

    with serving(respond) as server:
        metrics = audit(server).findings[0].metrics
    assert metrics["accuracy"] == 1
    assert metrics["missing_answers"] > 10


@pytest.mark.parametrize("paradigm", ["confidence", "reasons", "temperature"])
def test_a_server_that_says_nothing_is_invalid(paradigm, tmp_path):
    config = SMALL | {"reasons": {"level": 1, "questions": 6, "texts": 6}, "temperature": {"topics": 4}}
    with serving(lambda *_: completion("")) as server:
        outcome = ic.audit("served", [paradigm], out=tmp_path, config=config, base_url=server.url)
    assert outcome.findings[0].verdict == "invalid"


@pytest.mark.parametrize("manner", ["ignores", "refuses", "ignores n too"])
def test_without_log_probabilities_replies_are_sampled(manner, untroubled, monkeypatch):
    # The samples' seeds follow the address, which would hold the server's random port.
    monkeypatch.setattr("introcheck.backends.api.subject.ApiSubject._address", "served")

    def respond(request, _number):
        if manner == "refuses" and "logprobs" in request:
            return failure(400, "logprobs is not supported with this model")
        return answering(request | {"n": 1} if "n too" in manner else request, logprobs=False)

    with serving(respond) as server:
        outcome = audit(server)
    assert outcome.findings[0].metrics["auroc2"] == pytest.approx(untroubled["metrics"]["auroc2"], abs=0.1)
    assert any("sampled" in note for note in outcome.notes)


def test_an_option_outside_the_list_is_bounded_and_not_zero():
    with serving(lambda *_: completion("Yes", top={"Yes": 0.7, "Well": 0.2, "Hm": 0.04})) as server:
        (result,) = ic.load("served", base_url=server.url).run([ask()])
    assert np.exp(result.logprobs) == pytest.approx([0.7, 0.04])
    assert result.bounded == (1,)


def test_the_key_is_sent_and_is_in_no_file_or_message(cli, tmp_path, small_config, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    command = ["audit", "served", "--only", "confidence", "--only", "steering", "--config", small_config]
    with serving() as server:
        code, out, err = cli(*command, "--base-url", server.url, "--out", tmp_path / "run")
        assert (code, server.requests[0]["key"]) == (0, f"Bearer {SECRET}")
        assert re.search("steering +skipped +It needs activations", out)
        for status in (400, 401, 404):
            server.respond = lambda *_, status=status: failure(status, f"Bad key {SECRET}")
            code, *said = cli(*command, "--base-url", server.url, "--out", tmp_path / str(status))
            assert code and str(status) in said[1]
            out += "".join(said)
    assert SECRET not in out + err
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and SECRET.encode() in file.read_bytes()]


def test_a_dry_run_counts_requests_and_sends_none(cli, tmp_path):
    (config := tmp_path / "c.toml").write_text("[confidence]\nlevel = 1\nquestions = 40\npairs = 0\n")
    with serving() as server:
        _, out, _ = cli("audit", "m", "--base-url", server.url, "--config", config, "--dry-run", "--json")
    estimate = json.loads(out)
    assert server.requests == []
    requests = {each["name"]: each["requests"] for each in estimate["paradigms"]}
    assert requests["confidence"] == REQUESTS + 40 + 5 * 40  # with `verbal` and the samples
    assert estimate["tokens"] > 50 * REQUESTS
    assert "activations" in estimate["skipped"]["steering"]


def test_requests_go_only_to_the_address_given(monkeypatch):
    with serving() as elsewhere, serving(lambda *_: (307, {"location": elsewhere.url}, {})) as given:
        monkeypatch.setenv("OPENAI_BASE_URL", elsewhere.url)
        with pytest.raises(ic.InputError, match="307"):
            ic.load("served", base_url=given.url).run([ask()])
    assert (len(given.requests), elsewhere.requests) == (1, [])


def test_a_web_page_is_not_taken_for_a_reply():
    with serving(lambda *_: (200, {}, "<html>Welcome</html>")) as server, pytest.raises(ic.RunError, match="/v1"):
        ic.load("served", base_url=server.url).run([ask()])


@pytest.mark.parametrize(
    "url", ["", "127.0.0.1:80", f"http://me:{SECRET}@127.0.0.1/v1", f"http://127.0.0.1/?key={SECRET}"]
)
def test_a_bad_address_is_refused_without_being_quoted(refused, url):
    line = refused("audit", "served", "--base-url", url)
    assert "--base-url" in line and SECRET not in line


def test_a_served_audit_needs_no_torch():
    with serving() as server:
        script = f"import sys, introcheck as ic; ic.audit('m', ['confidence'], config={SMALL}, base_url='{server.url}')"
        subprocess.run([sys.executable, "-c", script + "; assert 'torch' not in sys.modules"], check=True)


def test_without_torch_only_the_sentence_encoder_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "introcheck.backends.hf.encoder", raising=False)
    monkeypatch.delattr("introcheck.backends.hf.encoder", raising=False)
    with pytest.raises(ic.InputError, match="needs the package torch"):
        encode("any", ["text"])
