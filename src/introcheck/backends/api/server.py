"""Requests to one address. The `openai` client retries timeouts, 408, 409, 429 and 5xx, and heeds Retry-After."""

import os
import re
import threading
import time
from collections.abc import Sequence
from typing import Any

import openai

from introcheck.core.errors import InputError, RunError, shorten
from introcheck.core.trials import Message
from .replies import Reply, after_thinking

KEY = "OPENAI_API_KEY"
SECONDS_TO_REPLY, RETRIES = 120.0, 6
LONGEST_PAUSE = 120.0  # the client gives up on a longer Retry-After
TOP_TOKENS = (20, 5, 0)  # tried in turn, since servers differ in how many they allow
SPARE = {"seed", "n"}  # parameters that we can do without
AGAIN = "Finished requests are kept, and the same command resumes."
FILTERED = ("content_filter", "content_policy_violation", "invalid_prompt")


class Server:
    def __init__(self, url: str, model: str) -> None:
        self._url, self._model, self._key = url, model, os.environ.get(KEY, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{KEY} holds characters that no key has. Set it again.")
        hooks = {"request": [self._wait_out_pause], "response": [self._note_pause]}
        self._client = openai.OpenAI(
            base_url=url,
            api_key=self._key or "none",
            timeout=SECONDS_TO_REPLY,
            max_retries=RETRIES,
            http_client=openai.DefaultHttpxClient(event_hooks=hooks, follow_redirects=False),  # type: ignore[arg-type]
        )
        self._paused_until, self._turn = 0.0, threading.Lock()
        self._top, self._refused = TOP_TOKENS[0], frozenset[str]()

    def complete(
        self, messages: Sequence[Message], tokens: int, temperature: float, seed: int, count: int, top: bool
    ) -> list[Reply]:
        """At least one reply and at most `count`. A parameter that the server refuses by name is left out for good."""
        while True:
            limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
            sent: dict[str, Any] = {limit: tokens, "temperature": temperature, "seed": seed % 2**31}
            sent |= {"n": count} if count > 1 else {}
            sent |= {"logprobs": True, "top_logprobs": self._top if top else 1} if self._top and count == 1 else {}
            sent = {name: value for name, value in sent.items() if name not in self._refused}
            try:
                found = self._client.chat.completions.create(model=self._model, messages=list(messages), **sent)  # type: ignore[arg-type]
                return [_reply(choice) for choice in found.choices[:count]] or [Reply()]
            except openai.APIStatusError as error:
                if error.code in FILTERED:
                    return [Reply()]
                if error.status_code not in (400, 403, 422) or not self._adapt(error.message, sent):
                    raise self._explained(error) from None  # the cause could quote the key
            except openai.APIConnectionError as error:
                what = "did not reply in time" if isinstance(error, openai.APITimeoutError) else "cannot be reached"
                raise RunError(f"The server at {self._url} {what}. Check that it is running. {AGAIN}") from None
            except (openai.APIError, AttributeError, TypeError, ValueError):
                remedy = "Check --base-url, which often ends in /v1."
                raise RunError(f"{self._url} did not reply with a chat completion. {remedy} {AGAIN}") from None

    def _adapt(self, complaint: str, sent: dict[str, Any]) -> bool:
        with self._turn:
            if "logprobs" in sent and re.search(r"log.?prob", complaint, re.IGNORECASE):
                self._top = min(self._top, max(top for top in TOP_TOKENS if top < sent["top_logprobs"]))
                return True
            named: set[str] = {name for name in sent if name in SPARE and re.search(rf"(?<![\w\\]){name}\b", complaint)}
            if "max_tokens" in sent and "max_completion_tokens" in complaint:
                named.add("max_tokens")
            self._refused |= named
            return bool(named)

    def _explained(self, error: openai.APIStatusError) -> Exception:
        said = " ".join(
            str(error.body.get("message", error.body) if isinstance(error.body, dict) else error.body).split()
        )
        said = shorten(said.replace(self._key, "[key]") if self._key else said, 200).rstrip(".")
        start = f"The server at {self._url} answered {error.status_code}"
        if error.status_code in (401, 403):  # such a message often quotes part of the key
            return InputError(f"{start}. Put a key that may use {self._model!r} in {KEY}.")
        if error.status_code == 404 or error.status_code < 400:
            return InputError(f"{start}: {said}. Check the model's name and --base-url, which often ends in /v1.")
        remedy = "Wait, or lower --workers." if error.status_code == 429 else "Mend that."
        return RunError(f"{start}: {said}. {remedy} {AGAIN}")

    def _note_pause(self, response: Any) -> None:
        """The client makes only the refused request wait. A rate limit is meant for all."""
        seconds = response.headers.get("retry-after", "")
        if response.status_code == 429 and re.fullmatch(r"\d+(\.\d+)?", seconds) and float(seconds) <= LONGEST_PAUSE:
            self._paused_until = max(self._paused_until, time.monotonic() + float(seconds))

    def _wait_out_pause(self, _request: Any) -> None:
        while (left := self._paused_until - time.monotonic()) > 0:
            time.sleep(left)


def _reply(choice: Any) -> Reply:
    whole = getattr(choice.message, "content", None) or ""
    if choice.finish_reason == "content_filter" or getattr(choice.message, "refusal", None):
        return Reply()
    # Log-probabilities after a thinking block would be read at the wrong token.
    tokens = (getattr(choice.logprobs, "content", None) or []) if "think>" not in whole else []
    first = (tokens[0].top_logprobs or []) if tokens else []
    if tokens and choice.finish_reason == "stop" and not (tokens[-1].token and tokens[-1].token in whole):
        tokens = tokens[:-1]  # some servers list the token that ends the reply, and others do not
    text = after_thinking(whole)
    return Reply(
        text if text.strip() else None,
        choice.finish_reason == "length",
        [token.logprob for token in tokens if token.logprob is not None],
        [(each.token, each.logprob) for each in first if each.logprob is not None],
    )
