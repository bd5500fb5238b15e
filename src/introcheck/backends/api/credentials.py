"""Which key goes to which address. Each is named by its environment variable, and belongs to one address."""

import os
import re
from collections.abc import Collection, Mapping
from typing import Any

from introcheck.core.errors import InputError

KEY, JUDGE_KEY, NO_KEY = "OPENAI_API_KEY", "JUDGE_API_KEY", ""
# The `openai` client adds these to every request. They go with KEY, and with no other.
COMPANIONS = ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_CUSTOM_HEADERS")
PLAIN_HEADERS = {"host", "accept", "accept-encoding", "connection", "content-length", "content-type", "user-agent"}
SHORTEST_HIDDEN = 6  # a shorter value of a header is no secret, and may be a word of the message


def judge_key(url: str, servers: Mapping[str, str], is_alone: bool = True) -> str:
    """For a judge with an address of its own. `servers` has the key of each address at which a model is audited.

    `is_alone` says that the command has no judge at another address.
    """
    if is_alone and JUDGE_KEY in os.environ:
        return JUDGE_KEY
    if url in servers:
        return servers[url]
    if not is_alone:
        return NO_KEY
    return JUDGE_KEY if servers else KEY


def server_keys(urls: Collection[str], named: Mapping[str, str]) -> dict[str, str]:
    """By address. Of several servers, none can claim the usual key without naming it."""
    usual = KEY if len(set(urls)) == 1 else NO_KEY
    return {url: named.get(url, usual) for url in urls}


def checked_variable(name: str) -> str:
    """The message does not quote it, since it may be the key itself."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Z_][A-Z\d_]*", name) or name not in os.environ:
        raise InputError('api_key_env takes the name of an environment variable that is set, as in "MY_API_KEY".')
    return name


class Credentials:
    """All that one server is sent of the environment."""

    def __init__(self, variable: str) -> None:
        self._variable = variable
        self.key = os.environ.get(variable, "").strip()
        if not (self.key.isascii() and self.key.isprintable()):
            raise InputError(f"{variable} holds characters that no key has. Set it again.")

    @property
    def place(self) -> str:
        """Where the user must put a key for this server."""
        return self._variable or "an environment variable, and give that variable's name as api_key_env"

    def restrict(self, request: Any) -> None:
        """A hook for the HTTP client. What may stay is listed, since a later client may read more variables."""
        if self._variable != KEY:
            for name in set(request.headers) - PLAIN_HEADERS:
                del request.headers[name]
            request.headers["authorization"] = f"Bearer {self.key or 'none'}"

    def hidden_in(self, text: str, others: Collection[str]) -> str:
        """A server's complaint may quote what it was sent. `others` are secrets that went in the request's fields."""
        last_words = re.findall(r"(?m)([^\s:]+)\s*$", "\n".join(os.environ.get(name, "") for name in COMPANIONS))
        values = [self.key, *others, *(word for word in last_words if len(word) >= SHORTEST_HIDDEN)]
        for value in sorted(filter(None, values), key=len, reverse=True):
            text = text.replace(value, "[key]")
        return text
