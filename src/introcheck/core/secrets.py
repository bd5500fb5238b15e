"""What users give as text is recorded, and people attach the record to papers. So a secret in it is refused."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from .errors import InputError

REFERENCE = re.compile(r"\$\{([A-Za-z_]\w*)\}")  # to an environment variable
# Names are matched in lower case, and without their marks.
SECRET_FIELD = re.compile(
    r"(key|token|secret|pass|password|passwd|pwd|passphrase|auth|authorization|bearer|credential|cookie|signature"
    r"|connectionstring|jwt)s?$"
)
HARMLESS_FIELD = re.compile(r"(cachekey|(bos|eos|pad|unk|sep|stop|start|end)tokens?)$")
SECRET_TABLE = re.compile(r"(headers|credentials?|secrets)$")
SECRET_VARIABLE = re.compile(r"(key|token|secret|password)$")
SECRET_TEXT = re.compile(r"://[^/\s]*@|://\S*[?&][\w-]*(key|token|secret|sig)\w*=|^Bearer \S+$|^sk-[\w-]{20,}$", re.I)
SHORTEST_KEY = 16  # a shorter value in the environment may be a word, such as `none`
REQUEST, WITHHELD = "request", "[withheld]"


def secrets_in(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    """Each text that looks like a secret, after its field's name. Within a request, that name is a sign too."""
    name = path[-1] if path else ""
    if name == REQUEST and isinstance(value, str):
        with suppress(ValueError):
            value = json.loads(value)
    if isinstance(value, Mapping):
        for field, each in value.items():
            yield from secrets_in(each, (*path, str(field)))
    elif isinstance(value, list | tuple):
        for each in value:
            yield from secrets_in(each, path)
    elif isinstance(value, str) and value:
        is_suspect = SECRET_TEXT.search(value) or (REQUEST in path and _names_a_secret(path))
        if _is_in_the_environment(value) or (is_suspect and not REFERENCE.search(value)):
            yield name, value


def withheld(value: Any, path: tuple[str, ...] = ()) -> Any:
    """As it may be shown, where a folder holds it from before secrets were refused."""
    written = json.dumps(value)
    for _, secret in secrets_in(value, path):
        quoted = json.dumps(secret)[1:-1]
        written = written.replace(f'"{quoted}"', f'"{WITHHELD}"')
        written = written.replace(json.dumps(f'"{quoted}"')[1:-1], f'\\"{WITHHELD}\\"')  # in JSON within a text
    return json.loads(written)


def with_variables(value: Any) -> Any:
    """With each ${NAME} filled in from the environment."""
    if isinstance(value, Mapping):
        return {field: with_variables(each) for field, each in value.items()}
    if isinstance(value, list):
        return list(map(with_variables, value))
    return REFERENCE.sub(lambda found: _variable(found[1]), value) if isinstance(value, str) else value


def checked_url(url: str, flag: str = "--base-url", variable: str = "OPENAI_API_KEY") -> str:
    """No message quotes the address before it is known to hold no secret."""
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise InputError(f"{flag} must be a whole address, such as http://127.0.0.1:8080/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment or any(secrets_in(url)):
        raise InputError(f"{flag} is recorded, so it may hold no password or query. Put a key in {variable}.")
    return parts.geturl().rstrip("/").removesuffix("/chat/completions")


def _variable(name: str) -> str:
    if name not in os.environ:
        raise InputError(f"--request names the environment variable {name}, which is not set. Set it.")
    return os.environ[name]


def _names_a_secret(path: tuple[str, ...]) -> bool:
    *tables, field = map(_letters, path)
    is_a_secrets_name = SECRET_FIELD.search(field) and not HARMLESS_FIELD.search(field)
    return bool(is_a_secrets_name) or any(map(SECRET_TABLE.search, tables))


def _letters(name: str) -> str:
    return re.sub("[^a-z]", "", name.casefold())


def _is_in_the_environment(text: str) -> bool:
    keys = (value.strip() for name, value in os.environ.items() if SECRET_VARIABLE.search(_letters(name)))
    return any(len(key) >= SHORTEST_KEY and key in text for key in keys)
