"""Requests to one address. The `openai` client retries timeouts, 408, 409, 429 and 5xx, and heeds Retry-After."""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import openai

from introcheck.core.errors import Halt, InputError, RunError, shorten
from introcheck.core.secrets import REFERENCE, with_variables
from introcheck.core.trials import Message, conversation
from .billing import Billing
from .credentials import Credentials
from .failures import FILTERED, MODERATED, complaint, correct_status, out_of_quota
from .parameters import Parameters, Request
from .replies import Reply, read_choice

SECONDS_TO_REPLY, RETRIES = 120.0, 6
TOKENS_IN_THAT_TIME = 120  # a longer reply is given longer
LONGEST_PAUSE = 120.0  # the client gives up on a longer Retry-After
PAUSES_WHEN_EMPTY = (0.25, 0.5)  # few, since some servers always send no choices for a prompt that they block
REFUSALS = (400, 403, 422)
AGAIN = "Finished requests are kept, and the same command resumes."


class _BilledClient(openai.DefaultHttpxClient):
    """Billing stands under the `openai` client's retries, so that each attempt is within the limit."""

    billing: Billing

    def send(self, request: Any, **options: Any) -> Any:
        return self.billing.paid(partial(super().send, request, **options), json.loads(request.content))


class Server:
    def __init__(self, url: str, model: str, billing: Billing, credentials: Credentials) -> None:
        self._url, self._model, self._credentials = url, model, credentials
        hooks: Any = {
            "request": [credentials.restrict, self._wait_out_pause],
            "response": [correct_status, self._note_pause],
        }
        http = _BilledClient(event_hooks=hooks, follow_redirects=False)
        http.billing = billing
        self._client = openai.OpenAI(
            base_url=url,
            api_key=credentials.key or "none",
            timeout=SECONDS_TO_REPLY,
            max_retries=RETRIES,
            http_client=http,
        )
        self._paused_until, self._parameters = 0.0, Parameters()
        # Tells a fault of one prompt from one of the server or the key. Any prompt that gets a reply takes its place.
        self._harmless: Sequence[Message] = conversation("Say hello.")

    def complete(self, messages: Sequence[Message], request: Request) -> list[Reply]:
        """At most the count asked for. There are none if the server fails on this prompt while it answers others."""
        try:
            for pause in (0, *PAUSES_WHEN_EMPTY):
                time.sleep(pause)
                if replies := self._replies(messages, request):
                    if not replies[0].declined:
                        self._harmless = messages
                    return replies
            if self._replies(self._harmless, request):
                return []
        except openai.APIStatusError as error:
            raise self._explained(error, request) from None  # the cause could quote the key
        except openai.APIConnectionError as error:
            if isinstance(error.__cause__, Halt):  # as older clients pass on the limit on spending
                raise error.__cause__ from None
            what = "did not reply in time" if isinstance(error, openai.APITimeoutError) else "cannot be reached"
            raise RunError(f"The server at {self._url} {what}. Check that it is running. {AGAIN}") from None
        except (openai.APIError, AttributeError, TypeError, ValueError):
            remedy = "Check --base-url, which often ends in /v1."
            raise RunError(f"{self._url} did not reply with a chat completion. {remedy} {AGAIN}") from None
        raise RunError(f"The server at {self._url} sends replies with no choices in them. Wait, or mend that. {AGAIN}")

    def _replies(self, messages: Sequence[Message], request: Request) -> list[Reply]:
        while True:
            sent = self._parameters.of(request)
            try:
                completion = self._send(messages, request, sent)
            except openai.APIStatusError as error:
                if self._blocks_prompt(error, request, sent):
                    return [Reply(declined=True)]
                accepts = partial(self._accepts, messages, request)
                if _is_refusal(error) and self._parameters.learn(request, sent, accepts):
                    continue
                raise
            notes = self._parameters.notes(request)
            details = getattr(getattr(completion, "usage", None), "completion_tokens_details", None)
            top, hidden = sent.get("top_logprobs", 0), getattr(details, "reasoning_tokens", 0) or 0
            return [
                replace(read_choice(each, top, hidden), notes=notes) for each in completion.choices[: request.count]
            ]

    def _send(self, messages: Sequence[Message], request: Request, sent: dict[str, Any]) -> Any:
        seconds = SECONDS_TO_REPLY * max(request.tokens / TOKENS_IN_THAT_TIME, 1)
        asked: dict[str, Any] = {"model": self._model, "messages": list(messages), "timeout": seconds}
        return self._client.chat.completions.create(**asked, **sent, extra_body=with_variables(request.fields) or None)

    def _accepts(self, messages: Sequence[Message], request: Request, sent: dict[str, Any]) -> bool:
        try:
            self._send(messages, request, sent)
        except openai.APIStatusError as error:
            if not _is_refusal(error):
                raise
            return error.code in FILTERED
        return True

    def _blocks_prompt(self, error: openai.APIStatusError, request: Request, sent: dict[str, Any]) -> bool:
        if error.status_code == 403 and _is_refusal(error):
            return bool(MODERATED.search(error.response.text)) or self._accepts(self._harmless, request, sent)
        return error.code in FILTERED

    def _explained(self, error: openai.APIStatusError, request: Request) -> Exception:
        in_fields = [
            with_variables(found[0]) for found in REFERENCE.finditer(json.dumps(list(request.fields.values())))
        ]
        said = shorten(self._credentials.hidden_in(complaint(error.body), in_fields), 200).rstrip(".")
        start, place = f"The server at {self._url} answered {error.status_code}", self._credentials.place
        if out_of_quota(error.status_code, error.response.text):
            return Halt(f"{start}: the key's quota is used up. Add credit, or put another in {place}. {AGAIN}")
        if error.status_code in (401, 403):  # such a message often quotes part of the key
            return InputError(f"{start}. Put a key that may use {self._model!r} in {place}.")
        if error.status_code == 404 or error.status_code < 400:
            return InputError(f"{start}: {said}. Check the model's name and --base-url, which often ends in /v1.")
        remedy = "Wait, or lower --workers." if error.status_code == 429 else "Mend that."
        return RunError(f"{start}: {said}. {remedy} {AGAIN}")

    def _note_pause(self, response: Any) -> None:
        """The client makes only the refused request wait. A rate limit is meant for all."""
        seconds = response.headers.get("retry-after", "")
        is_limit = response.status_code == 429 and not out_of_quota(429, response.text)
        if is_limit and re.fullmatch(r"\d+(\.\d+)?", seconds) and float(seconds) <= LONGEST_PAUSE:
            self._paused_until = max(self._paused_until, time.monotonic() + float(seconds))

    def _wait_out_pause(self, _request: Any) -> None:
        while (left := self._paused_until - time.monotonic()) > 0:
            time.sleep(left)


def _is_refusal(error: openai.APIStatusError) -> bool:
    return error.status_code in REFUSALS and not out_of_quota(error.status_code, error.response.text)
