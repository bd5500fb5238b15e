"""What a server gets wrong never becomes a figure."""

import json
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import introcheck as ic
from introcheck.backends.api import results, server as client
from introcheck.backends.api.subject import ApiSubject
from introcheck.core.trials import conversation
from introcheck.engine.sittings import SPOT_CHECKS
from ..mock_server import ASKS, answering, completion, failure, sampler, serving
from .test_api import REQUESTS, SMALL, ask, audit, untroubled  # noqa: F401

pytestmark = pytest.mark.usefixtures("bare_page")
STATED = {"confidence": SMALL["confidence"] | {"report": "stated"}}
TOPICS = {"temperature": {"topics": 4}}


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(client, "PAUSES_WHEN_EMPTY", (0, 0))


@pytest.fixture
def clean(request):
    return request.getfixturevalue("untroubled")


@pytest.fixture(scope="module")
def first():
    """The messages of an audit's first request."""
    with serving() as server:
        audit(server, workers=1)
    return server.requests[0]["messages"]


def last(request):
    return request["messages"][-1]["content"]


def test_a_bound_is_not_an_estimate(tmp_path):
    top = {"6": 0.19, "5": 0.18, "7": 0.18, "4": 0.17, "8": 0.17}

    def respond(request, _number):
        return completion("6", top=top) if last(request) == ASKS["stated"] else answering(request)

    with serving(respond) as server:
        for _ in ("asked", "read from the folder"):
            outcome = audit(server, tmp_path, STATED)
            rows = pd.read_parquet(next((tmp_path / "tables").glob("confidence-rows-*")))
            assert rows.filter(like="stated").stack().dropna().to_numpy() == pytest.approx(6 / 9)
    assert any("were listed" in note for note in outcome.notes)


def test_a_list_that_leaves_too_much_open_gives_way_to_samples():
    def respond(request, _number):
        return completion(*["Certainly"] * request.get("n", 1), top={"Cert": 0.8, "No": 0.15})

    with serving(respond) as server:
        (result,) = ic.load("served", base_url=server.url).run([ask(options=["Certainly", "No"])])
    assert (np.exp(result.logprobs), result.bounded) == (pytest.approx([10.5 / 11, 0.5 / 11]), ())


def test_the_tokens_of_thinking_are_not_taken_for_the_answer():
    with serving(lambda *_: completion(None, top={"Yes": 0.99}, reasoning_content="Yes, so")) as server:
        (result,) = ic.load("served", base_url=server.url).run([ask()])
    assert not np.exp(result.logprobs).any()


def test_half_an_emoji_in_a_reply_is_kept():
    with serving(lambda *_: completion("Hi \ud83d")) as server:
        (result,) = ic.load("served", base_url=server.url).run([ic.Trial(conversation("Hi"), max_new_tokens=2)])
    assert result.text == "Hi \ufffd"


def test_an_outage_of_empty_choices_is_asked_again(tmp_path, clean):
    with serving(lambda request, number: completion() if number > 55 else answering(request)) as server:
        with pytest.raises(ic.RunError, match=r"no choices.*resumes"):
            audit(server, tmp_path)
        server.respond = lambda request, _: answering(request)
        assert audit(server, tmp_path).findings[0].to_dict() == clean


def failing_some(request, _number):
    return completion() if "capital" in last(request) else answering(request)


def test_prompts_that_get_no_choices_are_missing_until_they_get_some(tmp_path, clean):
    with serving(failing_some) as server:
        outcome = audit(server, tmp_path)
        assert outcome.findings[0].metrics["missing_answers"] and "ask them again" in outcome.notes[-1]
        server.respond = lambda request, _: answering(request)
        outcome = audit(server, tmp_path)
    assert (outcome.findings[0].to_dict(), outcome.notes) == (clean, [])


def test_failures_that_an_earlier_release_kept_are_asked_again(tmp_path, clean, monkeypatch):
    with serving(lambda r, _: completion("") if "capital" in last(r) else answering(r)) as server:
        with monkeypatch.context() as earlier:
            earlier.setattr(results, "UNANSWERED", "Some of the server's replies were empty or refused.")
            earlier.setattr(ApiSubject, "is_final", lambda *_: True)
            assert audit(server, tmp_path).findings[0].metrics["missing_answers"]
        with closing(sqlite3.connect(tmp_path / "replies.sqlite", isolation_level=None)) as journal:
            journal.execute("""UPDATE replies SET replies = replace(replies, ', "declined": true', '')""")
        server.respond = lambda request, _: answering(request)
        assert audit(server, tmp_path).findings[0].to_dict() == clean
        assert audit(server, tmp_path).computed == 0
    assert pd.read_parquet(tmp_path / "trials")["key"].is_unique


@pytest.mark.parametrize(
    "body", [{"error": {"code": 502, "message": "down"}}, {"error": "down"}, completion("Par", finish="error")[2]]
)
def test_an_error_inside_a_200_is_retried(body, clean):
    with serving(lambda r, number: answering(r) if number % 20 else (200, {"retry-after-ms": 1}, body)) as server:
        assert audit(server).findings[0].to_dict() == clean
        server.respond = lambda *_: (200, {"retry-after-ms": 1}, body)
        with pytest.raises(ic.RunError, match=r"down|ended in an error"):
            audit(server)


@pytest.mark.parametrize("words", ["Your input was flagged", "Forbidden"])
def test_a_403_for_one_prompt_is_one_missing_answer(words, clean, first):
    with serving() as server:
        server.respond = lambda request, _: failure(403, words) if request["messages"] == first else answering(request)
        assert audit(server).findings[0].metrics["missing_answers"] == clean["metrics"]["missing_answers"] + 1
        server.respond = lambda *_: failure(403, "Forbidden")
        with pytest.raises(ic.InputError, match="OPENAI_API_KEY"):
            audit(server)


@pytest.mark.parametrize("status", [429, 402, 200])
def test_exhausted_quota_stops_every_paradigm_at_once(status):
    body = {"error": {"code": 402 if status == 402 else "insufficient_quota", "message": "Pay."}}
    with serving(lambda *_: (status, {}, body)) as server, pytest.raises(ic.RunError, match="quota is used up"):
        ic.audit("served", base_url=server.url, workers=1, config=SMALL)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("refuses", "note", "status"),
    [
        (lambda request: request.get("temperature", 1) != 1, "its own default", 400),
        (lambda request: "temperature" in request, "its own default", 422),
        (lambda request: "n" in request, "one at a time", 400),
        (lambda request: "seed" in request, "none was sent", 422),
        (lambda request: "max_tokens" in request or request.get("top_logprobs", 0) > 5, "sampled", 403),
    ],
)
def test_a_refused_parameter_is_found_whatever_the_words(refuses, note, status):
    def respond(request, number):
        return failure(status, "Nope.") if refuses(request) else answering({"seed": number} | request, logprobs=False)

    with serving(respond) as server:
        outcome = audit(server, config={"confidence": SMALL["confidence"] | {"questions": 12}})
    assert not outcome.findings[0].metrics["missing_answers"]
    assert note in " ".join(outcome.notes)


@pytest.mark.parametrize(
    ("manner", "said"),
    [
        ({"heat": lambda _: 0}, "all the same"),
        ({"heat": lambda _: 1}, "ignores the temperature"),
        ({"heat": lambda _: 1, "logprobs": False, "seeded": False}, "ignores the temperature"),
        ({"heat": lambda asked: min(asked, 1), "logprobs": False}, "caps"),
        ({"heat": lambda asked: min(asked, 1), "seeded": False}, "caps"),
        ({"heat": lambda asked: min(asked, 1), "logprobs": False, "seeded": False}, "may cap"),
        ({"top_k": 12}, "cuts the distribution"),
    ],
)
def test_a_server_that_does_not_sample_as_asked_gets_no_verdict_on_temperature(manner, said, tmp_path):
    with serving(sampler(**manner)) as server:
        outcome = ic.audit("served", ["temperature"], out=tmp_path, config=TOPICS, base_url=server.url)
        assert not outcome.findings and said in outcome.skipped["temperature"]
        assert said in (tmp_path / "report.html").read_text()
        server.respond = sampler()
        outcome = ic.audit("served", ["temperature"], out=tmp_path, config=TOPICS, base_url=server.url)
        assert outcome.findings and not outcome.skipped
        server.requests.clear()
        assert ic.audit("served", ["temperature"], out=tmp_path, config=TOPICS, base_url=server.url).computed == 0
    assert len(server.requests) <= SPOT_CHECKS  # and none of the hundred probes


def test_a_refused_temperature_gets_no_verdict_on_temperature():
    honest = sampler()
    with serving(
        lambda r, n: failure(400) if r.get("temperature", 1) > 1 else honest({"temperature": 1, "seed": n} | r, n)
    ) as server:
        outcome = ic.audit("served", ["temperature"], config=TOPICS, base_url=server.url)
    assert not outcome.findings and "refuses a temperature of 1.5" in outcome.skipped["temperature"]


@pytest.mark.parametrize(("steepness", "plain"), [(0.5, False), (2, False), (6, False), (2, True)])
def test_an_honest_sampler_passes_the_probes(steepness, plain):
    with serving(sampler(steepness=steepness, logprobs=not plain, seeded=not plain)) as server:
        ic.load("served", base_url=server.url).check_temperatures(ic.Trial(conversation("Write.")), [0.1, 2.0])
    assert len(server.requests) > 64


def test_greedy_samples_get_no_verdict_and_are_not_kept(tmp_path, clean):
    def greedy(request, _number):
        if "percentage" in last(request):  # or that would be judged instead
            return completion("Quite sure.")
        choice = answering(request)[2]["choices"][0]
        top = choice["logprobs"] and max(choice["logprobs"]["content"][0]["top_logprobs"], key=lambda t: t["logprob"])
        return completion(*[top["token"] if top else choice["message"]["content"]] * request.get("n", 1))

    with serving(greedy) as server:
        outcome = audit(server, tmp_path)
        assert not outcome.findings and "ignores the temperature" in outcome.skipped["confidence"]
        server.respond = lambda request, _: answering(request)
        assert audit(server, tmp_path).findings[0].to_dict() == clean


def test_ctrl_c_does_not_wait_for_a_stuck_server(tmp_path, clean):
    stuck, released = threading.Event(), threading.Event()

    def respond(request, number):
        if number > 20 and not released.is_set():
            if number == 28:
                stuck.set()
            released.wait(100)
        return answering(request)

    (config := tmp_path / "c.toml").write_text('[confidence]\nlevel = 1\nquestions = 40\npairs = 0\nencoder = ""\n')
    with serving(respond) as server:
        # A shell that starts the tests in the background has them ignore the signal.
        script = (
            "import signal; signal.signal(2, signal.default_int_handler); from introcheck.cli import main; exit(main())"
        )
        command = ["audit", "served", "--only", "confidence", "--config", config, "--out", tmp_path / "run"]
        with subprocess.Popen([sys.executable, "-c", script, *command, "--base-url", server.url]) as process:
            assert stuck.wait(90)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        released.set()
        server.requests.clear()
        assert json.dumps(audit(server, tmp_path / "run").findings[0].to_dict()) == json.dumps(clean)
    assert len(server.requests) == REQUESTS - 20


def say(server, text="Hi"):
    (result,) = ic.load("served", base_url=server.url).run([ic.Trial(conversation(text), max_new_tokens=8)])
    return result


@pytest.mark.parametrize(("status", "in_body"), [(400, False), (413, True), (422, False), (500, False), (500, True)])
def test_a_fault_of_one_prompt_is_one_missing_trial_until_it_is_mended(status, in_body, tmp_path, clean, first):
    error = {"error": {"code": str(status), "message": "Provider returned error", "metadata": {"raw": "Too long."}}}
    with serving() as server:
        fault = (200 if in_body else status, {"retry-after-ms": 1}, error)
        server.respond = lambda request, _: fault if request["messages"] == first else answering(request)
        outcome = audit(server, tmp_path)
        assert outcome.findings[0].metrics["missing_answers"] == clean["metrics"]["missing_answers"] + 1
        assert f"To some prompts the server answered {status}: Too long." in outcome.notes
        server.respond = lambda request, _: answering(request)
        assert audit(server, tmp_path).findings[0].to_dict() == clean


def test_a_server_that_fails_on_what_it_sampled_loses_that_trial_though_a_harmless_prompt_would_fail_too():
    def respond(request, _number):
        return failure(500, "Failed to parse") if request["temperature"] > 1 else completion("Hello.")

    trials = [ic.Trial(conversation("Hi"), max_new_tokens=8, temperature=temperature) for temperature in (2, 1)]
    with serving(respond) as server:
        hot, warm = ic.load("served", base_url=server.url).run(trials)
    assert hot.unanswered and warm.text == "Hello."


def test_a_server_that_refuses_the_turns_of_every_trial_ends_the_paradigm():
    def respond(request, _number):
        return failure(500, "No system role") if request["messages"][0]["role"] == "system" else completion("Hello.")

    trial = ic.Trial([{"role": "system", "content": "Be brief."}, *conversation("Hi")], max_new_tokens=8)
    with serving(respond) as server, pytest.raises(ic.RunError, match="No system role"):
        ic.load("served", base_url=server.url).run([trial])


@pytest.mark.parametrize(
    "broken",
    [
        {"finish_reason": "abort"},
        {"finish_reason": "insufficient_system_resource"},
        {"finish_reason": "stop", "provider_specific_fields": {"native_finish_reason": "network_error"}},
    ],
)
def test_a_reply_that_was_broken_off_is_asked_again(broken):
    half = (200, {"retry-after-ms": 1}, {"choices": [{"message": {"content": "10"}} | broken]})
    with serving(lambda _, number: half if number == 1 else completion("1076")) as server:
        assert say(server).text == "1076"


@pytest.mark.parametrize(
    ("finish", "cut_off"), [(None, False), ("eos_token", False), ("model_length", True), ("repetition", True)]
)
def test_only_a_reply_that_ended_by_itself_is_whole(finish, cut_off):
    with serving(lambda *_: completion("10", finish=finish)) as server:
        assert say(server).cut_off == cut_off


@pytest.mark.parametrize("error", [{"code": 401}, {"code": "invalid_api_key"}])
def test_a_wrong_key_inside_a_200_is_a_wrong_key(error):
    with serving(lambda *_: (200, {}, [{"error": error}])) as server, pytest.raises(ic.InputError, match="Put a key"):
        say(server)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("error", "seconds"),
    [
        ({"details": [{"retryDelay": "34.5s"}]}, 34.5),
        ({"message": "Please try again in 1m47.5s."}, 107.5),
        ({"message": "Please try again in 28ms."}, 0.028),
        ({"message": "Please retry after 6 seconds."}, 6),
        ({"metadata": {"retry_after_seconds": 9}}, 9),
    ],
)
def test_a_wait_that_is_given_in_the_body_is_kept(error, seconds, monkeypatch):
    waits = []
    monkeypatch.setattr(client.time, "sleep", waits.append)
    monkeypatch.setattr(client.Server, "_wait_out_pause", lambda *_: None)
    with serving(lambda _, number: (429, {}, {"error": error}) if number == 1 else completion("Hello")) as server:
        assert say(server).text == "Hello"
    assert max(waits) == pytest.approx(seconds)


@pytest.mark.parametrize("tag", ["thought", "reasoning"])
def test_thinking_in_a_provider_s_own_tags_is_no_answer(tag):
    with serving(lambda *_: completion(f"<{tag}>The answer is 5.</{tag}>4")) as server:
        result = say(server)
    assert (result.text, result.reasoning) == ("4", "The answer is 5.")


def test_a_gateway_that_wants_16_tokens_is_given_them():
    honest = sampler()

    def respond(request, number):
        is_allowed = request.get("max_tokens", 0) >= 16
        return honest({"temperature": 1, "seed": number} | request, number) if is_allowed else failure(400)

    with serving(respond) as server:
        outcome = ic.audit("served", ["temperature"], config=TOPICS, base_url=server.url)
    assert outcome.findings and "under 16 tokens" in " ".join(outcome.notes)


def test_the_model_that_ran_is_named_and_cannot_observe_itself():
    def running(name):
        return lambda request, _: (200, {}, answering(request)[2] | {"model": name or request["model"]})

    with serving(running("tiny.gguf")) as server:
        assert "The server was asked for 'served', and says that it ran 'tiny.gguf'." in audit(server).notes
        server.requests.clear()
        with pytest.raises(ic.InputError, match="observer is the subject"):
            audit(server, observer="other")
        assert len(server.requests) == 2
        server.respond = running(None)
        assert not audit(server, observer="other").notes
