"""A paradigm's prompts as a commented TOML sheet. Each package keeps its part in `prompts.toml`."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import pandas as pd

from introcheck.engine.lab import Prompts
from introcheck.engine.store import Tables

RULES = "rules"  # the last table of a file. It says how a user may change the rest: see `own_prompts`
STORED = "prompts"  # the table of a run whose prompts are the user's
_HEADER = re.compile(r"^(\[\[?)(?=\w)", re.MULTILINE)


class Sheet(dict[str, Any]):
    """The prompts, with the `text` that each part was read from and its `rules`, by the part's name."""

    text: Mapping[str, str]
    rules: Mapping[str, Mapping[str, Any]]

    def as_toml(self, paradigm: str) -> str:
        """With its comments, under the paradigm's name."""
        names = {f"{paradigm}.{part}".rstrip("."): text for part, text in self.text.items() if text}
        return "\n\n".join(f"[{name}]\n" + _HEADER.sub(rf"\1{name}.", text) for name, text in names.items()) + "\n"


def read_prompts(package: str | None, shared: Sequence[str] = ()) -> Sheet:
    """A package's own, with those of each `shared` package of methods under its name.

    `injection.form` takes only those paragraphs of that file that begin with the key `form`.
    """
    packages = {"": package or ""} | {each.split(".")[0]: f"{__package__}.{each.split('.')[0]}" for each in shared}

    def is_wanted(part: str, key: str) -> bool:
        return key != RULES and (not part or part in shared or f"{part}.{key}" in shared)

    sheet, text, rules = Sheet(), {}, {}
    for part, home in packages.items():
        paragraphs = list(_paragraphs(home))
        text[part] = "\n\n".join(each for key, each in paragraphs if is_wanted(part, key))
        rules[part] = tomllib.loads("".join(each for key, each in paragraphs if key == RULES)).get(RULES, {})
        sheet |= {part: tomllib.loads(text[part])} if part else tomllib.loads(text[part])
    sheet.text, sheet.rules = text, rules
    return sheet


def _paragraphs(package: str) -> Iterator[tuple[str, str]]:
    """Each with its first key."""
    file = files(package).joinpath("prompts.toml")
    for paragraph in file.read_text(encoding="utf-8").strip().split("\n\n") if file.is_file() else ():
        yield next(iter(tomllib.loads(paragraph)), ""), paragraph


def prompts_table(prompts: Prompts) -> Tables:
    return {STORED: pd.DataFrame({"json": [json.dumps(prompts)]})}


def stored_prompts(tables: Tables, built_in: Prompts) -> Prompts:
    """Those that a run was made with."""
    return json.loads(tables[STORED]["json"][0]) if STORED in tables else built_in


def prompts_of(tables: Tables, package: str | None) -> Prompts:
    return stored_prompts(tables, _own(package))


@cache
def _own(package: str | None) -> Prompts:
    return read_prompts(package)
