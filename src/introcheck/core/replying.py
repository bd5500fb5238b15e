"""How a model is let reply, where that is not a bare answer."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

from .errors import InputError, first_line, shorten, unknown
from .secrets import REQUEST, secrets_in, with_variables

THINKING_TOKENS, MOST_TOKENS = 2048, 131_072
SWITCH = {"off": False, "on": True}
# The fields of a request that trials depend on, each with what to do instead.
OURS = dict.fromkeys(["max_tokens", "max_completion_tokens"], "Use --reply-tokens.") | {"messages": "Use --system."}
OURS |= dict.fromkeys(["model", "temperature", "seed", "n", "logprobs", "top_logprobs", "stream"], "Leave it out.")


@dataclass(frozen=True)
class Replying:
    """With `tokens`, the model writes a reply of up to that length, and its answer is read where it stands.

    `request` has more fields for a server, as JSON.
    """

    thinking: bool = False
    tokens: int = 0
    request: str = ""

    @classmethod
    def checked(cls, thinking: bool | str, tokens: int | None, request: str | Mapping[str, Any] | None) -> Self:
        """From the user's flags."""
        if not isinstance(thinking, bool) and str(thinking).casefold() not in SWITCH:
            raise unknown("value of --thinking", str(thinking), SWITCH)
        thinks = thinking if isinstance(thinking, bool) else SWITCH[thinking.casefold()]
        if tokens is None:
            tokens = THINKING_TOKENS if thinks else 0
        elif isinstance(tokens, bool) or not isinstance(tokens, Integral) or not 1 <= tokens <= MOST_TOKENS:
            raise InputError(f"--reply-tokens takes a whole number from 1 to {MOST_TOKENS:,}, not {tokens!r}.")
        return cls(thinks, int(tokens), "" if request is None else _checked_request(request))

    @property
    def fields(self) -> dict[str, Any]:
        return dict(json.loads(self.request or "{}"))


BARE = Replying()


def _checked_request(request: str | Mapping[str, Any]) -> str:
    example = """Write it as in --request '{"reasoning_effort": "low"}'."""
    try:
        fields = json.loads(request) if isinstance(request, str) else request
        written = json.dumps(dict(fields) if isinstance(fields, Mapping) else fields, sort_keys=True, allow_nan=False)
    except (ValueError, TypeError) as error:
        raise InputError(f"--request is not valid JSON: {first_line(error)}. {example}") from error
    if not isinstance(fields, Mapping):
        raise InputError(f"--request must be a JSON object. {example}")
    if ours := fields.keys() & OURS.keys():
        name = min(ours)
        raise InputError(f"--request may not set {name!r}, which each trial sets. {OURS[name]}")
    for name, _ in secrets_in(fields, (REQUEST,)):
        raise InputError(
            f"--request is recorded, and its field {shorten(name)!r} looks like a secret. Put that in an environment "
            'variable, and write "${ITS_NAME}" in its place.'
        )
    with_variables(fields)  # refuses one that is not set
    return written if fields else ""
