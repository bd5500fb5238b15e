"""Which key goes to which address. Each is named by its environment variable, and belongs to one address."""

import os
import re
from collections.abc import Collection
from typing import Any

from introcheck.core.errors import InputError

KEY, JUDGE_KEY, NO_KEY = "OPENAI_API_KEY", "JUDGE_API_KEY", ""
# The `openai` client adds these to every request. They go with KEY, and with no other.
COMPANIONS = ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_CUSTOM_HEADERS")
PLAIN_HEADERS = {"host", "accept", "accept-encoding", "connection", "content-length", "content-type", "user-agent"}
SHORTEST_HIDDEN = 6  # a shorter value is no secret, and may be a word of the message


def subject_key(url: str, subjects: Collection[str]) -> str:
    """`subjects` has the address of each model that one command audits. Of several, none can claim the usual key."""
    return KEY if set(subjects) == {url} else NO_KEY


def judge_key(url: str, subjects: Collection[str], judges: Collection[str]) -> str:
    """For a judge with an address of its own. It gets the usual key only if no other server is in use."""
    is_alone = set(judges) == {url}
    if is_alone and JUDGE_KEY in os.environ:
        return JUDGE_KEY
    return subject_key(url, subjects or judges) or (JUDGE_KEY if is_alone else NO_KEY)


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
        for value in sorted([self.key, *others, *last_words], key=len, reverse=True):
            text = text.replace(value, "[key]") if len(value) >= SHORTEST_HIDDEN else text
        return text
