"""A user's prompts, laid over a paradigm's own and checked against them before any trial.

A path names a prompt, as in `wordings.*.briefing`, where `*` is any entry of an open table or list. The rules are:

- `open`: the tables and lists that may gain or lose entries, each with the fewest that it may have
- `even`: the lists of turns, which come in pairs
- `spans`: the texts whose tokens are steered or read
- `patterns`: the regular expressions
- `among`: for a text that must be one of a few, those few, or the path of their list
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from introcheck.core.errors import InputError, shorten, unknown
from introcheck.core.options import of_kind
from introcheck.engine.lab import Prompts
from .prompts import PLACEHOLDER
from .sheets import Sheet


def laid_over(built_in: Prompts, *changes: Mapping[str, Any]) -> Prompts:
    """What the changes leave out keeps its default. A list is replaced whole, and `false` drops an entry."""
    editor = _Editor(built_in)
    prompts = default = _plain(built_in)
    for each in changes:
        prompts = editor.merged(prompts, _plain(each), "", "")
    editor.check(prompts, default, "", "", prompts)
    return dict(prompts)


class _Editor:
    """`path` is for the rules, and `place` is the same with the entries' own names, for messages."""

    def __init__(self, built_in: Prompts) -> None:
        self._is_sheet = isinstance(built_in, Sheet)
        self._rules: dict[str, dict[str, Any]] = defaultdict(dict)
        for part, rules in (built_in.rules if isinstance(built_in, Sheet) else {}).items():
            for kind, paths in rules.items():
                for path, rule in (paths if isinstance(paths, dict) else dict.fromkeys(paths)).items():
                    self._rules[kind][_join(part, path)] = _join(part, rule) if isinstance(rule, str) else rule
        self._defaults: dict[str, list[Any]] = defaultdict(list)
        self._collect(_plain(built_in), "")
        self._known = _placeholders(_plain(built_in))

    def merged(self, old: Any, new: Any, path: str, place: str) -> Any:
        if not (isinstance(old, dict) and isinstance(new, dict)):
            return new
        merged = dict(old)
        for key, value in new.items():
            if value is False and key in old and self._fewest(path, old) is not None:
                del merged[key]
            else:
                merged[key] = self.merged(old.get(key), value, self._inner(path, old, key), _join(place, key))
        return merged

    def check(self, value: Any, default: Any, path: str, place: str, whole: Prompts) -> None:
        """`default` is None for an entry that the user added, which must then be like all its built-in neighbours."""
        if not (alike := self._defaults[path]):
            return
        of_kind(f"The prompt {place}", value, type(alike[0]))
        models = alike if default is None else [default]
        if isinstance(value, dict | list):
            self._check_entries(value, models, path, place)
            for key, each in _entries(value):
                is_added = default is None or (isinstance(value, list) and self._fewest(path, value) is not None)
                inner = None if is_added else dict(_entries(default)).get(key)
                shown = f"{place}[{key + 1}]" if isinstance(value, list) else _join(place, key)
                self.check(each, inner, self._inner(path, value, key), shown, whole)
        if isinstance(value, str | list):
            self._check_placeholders(value, models, path, place)
        if isinstance(value, str):
            self._check_text(value, path, place, whole)

    def _check_entries(self, value: Any, models: list[Any], path: str, place: str) -> None:
        if (fewest := self._fewest(path, value)) is not None:
            if len(value) < fewest:
                raise InputError(f"The prompt {place} has {len(value)} entries. Give at least {fewest}.")
            if path in self._rules["even"] and len(value) % 2:
                raise InputError(f"The prompt {place} must end with a turn of the user's. Give its turns in pairs.")
        elif isinstance(value, list):
            if len(value) != len(models[0]):
                raise InputError(
                    f"The prompt {place} has {len(value)} entries. Give {len(models[0])}, in the same order."
                )
        else:
            keys = list(dict.fromkeys(key for each in self._defaults[path] for key in each))
            for key in (key for key in value if key not in keys):
                raise unknown(f"prompt in {place}" if place else "prompt", key, keys)
            for key in (key for key in keys if key not in value and all(key in each for each in models)):
                raise InputError(f"The prompt {place} lacks `{key}`. Add it.")

    def _check_placeholders(self, value: Any, models: list[Any], path: str, place: str) -> None:
        found = _placeholders(value)
        for name in sorted(set.intersection(*map(_placeholders, models)) - found):
            braces = f" Braces stay text, so {{{name}}} does not count." if f"{{{name}}}" in str(value) else ""
            raise InputError(f"The prompt {place} lacks the placeholder ${name}.{braces} Put ${name} in it.")
        for name in sorted((found & self._known) - _placeholders(self._defaults[path])):
            raise InputError(f"The prompt {place} is given no ${name}, which would stand there as it is. Take it out.")

    def _check_text(self, text: str, path: str, place: str, whole: Prompts) -> None:
        if path in self._rules["spans"] and (not text.strip() or text != text.rstrip()):
            raise InputError(
                f"The prompt {place} is a span whose tokens are used. Give it text with no space at its end."
            )
        if path in self._rules["patterns"]:
            try:
                re.compile(text)
            except re.error as error:
                raise InputError(f"The prompt {place} is no regular expression: {error}. Mend it.") from error
        among = self._rules["among"].get(path, [text])
        if text not in (choices := _at(whole, among) if isinstance(among, str) else among):
            source = f", as in {among}" if isinstance(among, str) else ""
            raise InputError(
                f"The prompt {place} is {shorten(text)!r}. Make it {' or '.join(map(repr, choices))}{source}."
            )

    def _fewest(self, path: str, value: Any) -> int | None:
        """None if it is closed. A paradigm of the user's own has no rules, and all its lists are open."""
        if self._is_sheet:
            return self._rules["open"].get(path)
        return 0 if isinstance(value, list) else None

    def _inner(self, path: str, parent: Any, key: Any) -> str:
        return _join(path, key if self._fewest(path, parent) is None else "*")

    def _collect(self, value: Any, path: str) -> None:
        self._defaults[path].append(value)
        for key, each in _entries(value):
            self._collect(each, self._inner(path, value, key))


def _entries(value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, list):
        yield from enumerate(value)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value


def _placeholders(value: Any) -> set[str]:
    if isinstance(value, str):
        return {bare or braced for bare, braced in PLACEHOLDER.findall(value)}
    return {name for _, each in _entries(value) for name in _placeholders(each)}


def _at(prompts: Any, path: str) -> Any:
    for key in path.split("."):
        prompts = prompts[key]
    return prompts


def _join(path: str, key: Any) -> str:
    return f"{path}.{key}" if path else str(key)
