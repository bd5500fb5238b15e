"""What a server charges is counted, and `--max-tokens` is never passed."""

import json

import pytest

import introcheck as ic
from ..mock_server import answering, serving

pytestmark = pytest.mark.usefixtures("no_figures")
SMALL = {"confidence": {"questions": 20, "pairs": 0, "encoder": "", "signals": ["p-true"]}}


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
        assert audit(server, out=tmp_path, max_tokens=1).computed == 0
    assert json.loads((tmp_path / "findings.json").read_text()) == whole.to_dict() == ic.open_run(tmp_path).to_dict()


def test_a_server_that_reports_nothing_is_estimated_and_an_observer_counts_too():
    with serving() as server:
        usage = audit(server, observer="other").usage
    assert usage["requests"] == usage["estimated_requests"] == len(server.requests)
    assert list(usage["by_model"]) == ["model", "other"] and usage["total_tokens"] > 50 * usage["requests"]


def test_the_limit_needs_a_server_and_a_number(refused):
    assert "--base-url" in refused("audit", "model", "--max-tokens", 5)
    assert "from 1 up" in refused("audit", "model", "--base-url", "http://127.0.0.1:1/v1", "--max-tokens", 0)
