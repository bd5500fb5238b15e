"""What a server charges is counted, and `--max-tokens` is never passed."""

import json
import time

import pytest

import introcheck as ic
from introcheck.backends.api import server as client
from ..mock_server import answering, serving

pytestmark = pytest.mark.usefixtures("bare_page")
SMALL = {"confidence": {"level": 1, "questions": 20, "pairs": 0, "encoder": "", "signals": ["p-true"]}}


def charging(bills, added=0):
    """As dear as a server can be: a token for each byte, some of its own, and all the room for the reply."""

    def respond(request, _number):
        status, headers, body = answering(request)
        prompt = added + sum(len(message["content"].encode()) for message in request["messages"])
        bills.append(prompt + request["max_tokens"])
        usage = {"prompt_tokens": prompt, "completion_tokens": request["max_tokens"], "total_tokens": bills[-1]}
        return status, headers, body | {"usage": usage}

    return respond


def audit(server, **options):
    return ic.audit("model", ["confidence"], config=SMALL, base_url=server.url, **options)


@pytest.mark.parametrize("added", [0, 1500])
def test_a_run_stops_short_of_its_limit_and_resumes_without_paying_twice(tmp_path, added):
    bills = []
    with serving(charging(bills, added)) as server:
        whole = audit(server)
        cost, count = sum(bills), len(bills)
        assert (whole.usage["total_tokens"], whole.usage["requests"]) == (cost, count)
        bills.clear()
        for limit in (cost // 10, cost // 2, cost // 2):
            with pytest.raises(ic.RunError, match=f"--max-tokens {limit:,}"):
                audit(server, out=tmp_path, max_tokens=limit)
            assert limit - 3 * cost / count < sum(bills) <= limit
        with (tmp_path / "usage.jsonl").open("a") as file:
            file.write('\n{"model": "mod')  # as a kill leaves it
        audit(server, out=tmp_path, max_tokens=2 * cost)
        assert sum(bills) == cost
    assert json.loads((tmp_path / "findings.json").read_text()) == whole.to_dict() == ic.open_run(tmp_path).to_dict()


def test_a_finished_run_is_not_spot_checked_past_its_limit(tmp_path):
    bills = []
    with serving(charging(bills)) as server:
        cost = audit(server, out=tmp_path).usage["total_tokens"]
        with pytest.raises(ic.RunError, match="--max-tokens 1"):
            audit(server, out=tmp_path, max_tokens=1)
        assert sum(bills) == cost
        assert audit(server, out=tmp_path, max_tokens=2 * cost).computed == 0


def thinking_apart(bills, manner):
    """The limit on a reply's length does not cover its thinking, of which there is now more and now less."""

    def respond(request, number):
        status, headers, body = answering(request)
        thought = 2000 + 500 * (number % 4)
        bills.append(51 + thought)
        usage = {
            "in the total": {"completion_tokens": 1, "total_tokens": bills[-1]},
            "in the reply": {"completion_tokens": 1 + thought, "total_tokens": bills[-1]},
            "in the details": {"completion_tokens": 1, "completion_tokens_details": {"reasoning_tokens": thought}},
        }
        time.sleep(0.02)  # so that several are under way
        return status, headers, body | {"usage": {"prompt_tokens": 50, **usage[manner]}}

    return respond


@pytest.mark.parametrize("manner", ["in the total", "in the reply", "in the details"])
def test_the_limit_holds_where_thinking_is_billed_past_a_reply_s_own(tmp_path, manner):
    bills = []
    with serving(thinking_apart(bills, manner)) as server:
        for limit in (10_000, 10_000, 12_000, 60_000):
            with pytest.raises(ic.RunError, match="--max-tokens"):
                audit(server, out=tmp_path, max_tokens=limit)
            assert limit - 10_000 < sum(bills) <= limit


def test_a_reply_that_never_arrives_counts_at_its_dearest(tmp_path, monkeypatch):
    monkeypatch.setattr(client, "SECONDS_TO_REPLY", 0.05)
    bills = []
    charged = charging(bills)

    def too_late(request, number):
        reply = charged(request, number)
        time.sleep(0.5)
        return reply

    with serving(too_late) as server, pytest.raises(ic.RunError, match="--max-tokens"):
        audit(server, out=tmp_path, max_tokens=1000)
    assert 0 < sum(bills) <= 1000


def test_a_server_that_reports_nothing_is_estimated_and_an_observer_counts_too():
    with serving() as server:
        usage = audit(server, observer="other").usage
    assert usage["requests"] == usage["estimated_requests"] == len(server.requests)
    assert list(usage["by_model"]) == ["model", "other"] and usage["total_tokens"] > 50 * usage["requests"]


def test_the_limit_needs_a_server_and_a_number(refused):
    assert "--base-url" in refused("audit", "model", "--max-tokens", 5)
    assert "from 1 up" in refused("audit", "model", "--base-url", "http://127.0.0.1:1/v1", "--max-tokens", 0)
