"""A plan may name several servers. It holds none of their keys, and each key goes to one of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from introcheck.backends.api.credentials import checked_variable, judge_key, server_keys
from introcheck.commands.options import AuditOptions
from introcheck.core.errors import InputError, shorten
from introcheck.core.secrets import secrets_in


def refuse_secrets(plan: Mapping[str, Any]) -> None:
    """The whole plan is stored, with any line that a model's table overrides, and messages quote it."""
    for name, _ in secrets_in(plan):
        raise InputError(
            f"The plan is recorded, and its {shorten(name)!r} looks as if it holds a password or a key. Put a key in "
            'an environment variable, and name that with api_key_env, or in a request as "${ITS_NAME}".'
        )


def with_keys(models: Sequence[AuditOptions]) -> Iterator[AuditOptions]:
    """Each with the variables of its keys settled."""
    named = {each.base_url: each.api_key_env for each in models if each.base_url and each.api_key_env}
    servers = server_keys([each.base_url for each in models if each.base_url], named)
    judges, addresses = {each.judge_url for each in models if each.judge_url}, dict[str, str]()

    def bound(url: str, variable: str) -> str:
        if variable and addresses.setdefault(variable, url) != url:
            raise InputError(f"{variable} would go to both {addresses[variable]} and {url}. Give each its own key.")
        return variable

    for options in models:
        key, judges_key = (name and checked_variable(name) for name in (options.api_key_env, options.judge_api_key_env))
        if url := options.base_url:
            key = bound(url, key or servers[url])
        if url := options.judge_url:
            judges_key = bound(url, judges_key or judge_key(url, servers, len(judges) == 1))
        is_served = options.base_url or options.judge_url  # new options read all their data again
        yield replace(options, api_key_env=key, judge_api_key_env=judges_key) if is_served else options
