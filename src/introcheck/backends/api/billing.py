"""Each attempt at a request: the most tokens that it could take before it is sent, and what it took."""

import json
import math
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from introcheck.core.text import CHARACTERS_A_TOKEN
from introcheck.core.usage import Ledger
from .parameters import LIMITS

MARKUP = 16  # tokens that a chat template may put round a message
HEADROOM = 2  # times the longest reply so far, where a server bills replies past their limit
# The request was sent, so it may be billed. By name, since versions of the client use different HTTP libraries.
LOST = ("ReadTimeout", "ReadError", "RemoteProtocolError")


class Billing:
    def __init__(self, model: str) -> None:
        self.ledger, self._model = Ledger(), model
        # What the server adds to a prompt, such as a system prompt of its own. Only a first reply can show that.
        self._added: int | None = None
        self._first = threading.Lock()

    def paid(self, send: Callable[[], Any], body: Mapping[str, Any]) -> Any:
        """`send` gives the HTTP response to this `body`."""
        if self.ledger.limit is not None and self._added is None:
            with self._first:
                if self._added is None:
                    return self._paid(send, body)
        return self._paid(send, body)

    def _paid(self, send: Callable[[], Any], body: Mapping[str, Any]) -> Any:
        # No tokenizer makes more tokens of a text than it has bytes.
        size = sum(len(message["content"].encode(errors="replace")) for message in body["messages"])
        added = self.ledger.longest_prompt if self._added is None else self._added
        prompt = size + MARKUP * len(body["messages"]) + added
        allowed, count = next(body[name] for name in LIMITS if name in body), body.get("n", 1)

        def most_written() -> int:
            return int(count * (allowed + HEADROOM * self.ledger.longest_unlimited[self._model]))

        with self.ledger.reserving(lambda: prompt + most_written()):
            try:
                response = send()
            except Exception as error:
                if type(error).__name__ in LOST:
                    self.ledger.charge(self._model, _estimate(prompt, most_written()))
                raise
            if counts := _charged(response, size):
                written = counts["total_tokens"] - counts["prompt_tokens"]
                is_unlimited = written > min(counts["completion_tokens"], count * allowed)
                self.ledger.charge(self._model, counts, unlimited=math.ceil(written / count) if is_unlimited else 0)
                self._added = max(self._added or 0, counts["prompt_tokens"] - size // CHARACTERS_A_TOKEN)
        return response


def _charged(response: Any, size: int) -> dict[str, int] | None:
    """A refusal costs nothing, unless it says otherwise."""
    reply: Any = None
    with suppress(ValueError):
        reply = json.loads(response.content)
    if (reported := _reported(_field(reply, "usage"))) or not response.is_success:
        return reported
    choices = _field(reply, "choices")
    messages = [_field(choice, "message") for choice in choices] if isinstance(choices, list) else []
    texts = [str(_field(each, part) or "") for each in messages for part in ("content", "reasoning_content")]
    return _estimate(*(math.ceil(length / CHARACTERS_A_TOKEN) for length in (size, sum(map(len, texts)))))


def _reported(usage: Any) -> dict[str, int] | None:
    def count(owner: Any, name: str) -> int:
        value = _field(owner, name)
        return max(value, 0) if isinstance(value, int) else 0

    prompt, written = count(usage, "prompt_tokens"), count(usage, "completion_tokens")
    hidden = count(_field(usage, "completion_tokens_details"), "reasoning_tokens")
    # Some servers count thinking only in the total, and some only apart, where it can outnumber the whole reply.
    total = max(count(usage, "total_tokens"), prompt + written + (hidden if hidden > written else 0))
    counts = {"prompt_tokens": prompt, "completion_tokens": written, "reasoning_tokens": hidden, "total_tokens": total}
    return counts if total else None


def _estimate(prompt: int, written: int) -> dict[str, int]:
    counts = {"prompt_tokens": prompt, "completion_tokens": written, "total_tokens": prompt + written}
    return counts | {"estimated_requests": 1}


def _field(owner: Any, name: str) -> Any:
    return owner.get(name) if isinstance(owner, dict) else None
