"""Each request's tokens: the most that it could take before it is sent, and what it took."""

import math
import threading
from collections.abc import Callable, Sequence
from typing import Any

from introcheck.core.text import CHARACTERS_A_TOKEN
from introcheck.core.trials import Message
from introcheck.core.usage import Ledger

MARKUP = 16  # tokens that a chat template may put round a message


class Billing:
    def __init__(self, model: str) -> None:
        self.ledger, self._model = Ledger(), model
        # What the server adds to a prompt, such as a system prompt of its own. Only a first reply can show that.
        self._added: int | None = None
        self._first = threading.Lock()

    def paid(self, send: Callable[[], Any], messages: Sequence[Message], reply_tokens: int) -> Any:
        if self.ledger.limit is not None and self._added is None:
            with self._first:
                if self._added is None:
                    return self._paid(send, messages, reply_tokens)
        return self._paid(send, messages, reply_tokens)

    def _paid(self, send: Callable[[], Any], messages: Sequence[Message], reply_tokens: int) -> Any:
        # No tokenizer makes more tokens of a text than it has bytes.
        size = sum(len(message["content"].encode(errors="replace")) for message in messages)
        added = self.ledger.longest_prompt if self._added is None else self._added
        with self.ledger.reserving(size + MARKUP * len(messages) + added + reply_tokens):
            completion = send()
            counts = _reported(completion) or _estimated(completion, size)
            self.ledger.charge(self._model, counts)
            self._added = max(self._added or 0, counts["prompt_tokens"] - size // CHARACTERS_A_TOKEN)
        return completion


def _reported(completion: Any) -> dict[str, int] | None:
    def count(owner: Any, name: str) -> int:
        value = getattr(owner, name, 0)
        return max(value, 0) if isinstance(value, int) else 0

    usage = getattr(completion, "usage", None)
    prompt, written = count(usage, "prompt_tokens"), count(usage, "completion_tokens")
    hidden = count(getattr(usage, "completion_tokens_details", None), "reasoning_tokens")
    # Some servers count thinking only in the total.
    total = max(count(usage, "total_tokens"), prompt + written)
    counts = {"prompt_tokens": prompt, "completion_tokens": written, "reasoning_tokens": hidden, "total_tokens": total}
    return counts if total else None


def _estimated(completion: Any, size: int) -> dict[str, int]:
    messages = [getattr(choice, "message", None) for choice in getattr(completion, "choices", None) or ()]
    texts = [str(getattr(each, part, None) or "") for each in messages for part in ("content", "reasoning_content")]
    prompt, written = (math.ceil(length / CHARACTERS_A_TOKEN) for length in (size, sum(map(len, texts))))
    return {
        "prompt_tokens": prompt,
        "completion_tokens": written,
        "total_tokens": prompt + written,
        "estimated_requests": 1,
    }
