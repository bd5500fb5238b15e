"""`list --prompts` prints a paradigm's prompts, and `--data prompts=` takes them back."""

import re
import sys
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import tomli_w

from introcheck.core.errors import InputError, unknown
from introcheck.core.files import as_json
from introcheck.methods.own_prompts import laid_over
from introcheck.methods.sheets import Sheet
from introcheck.paradigms import variants
from introcheck.paradigms.base import Paradigm
from introcheck.paradigms.catalogue import names
from introcheck.paradigms.registry import PARADIGMS, find

VARIANTS = "variants"
HEADING = """\
# The prompts of {name}. Edit them, and give the file to an audit with --data prompts=FILE.
# What you leave out keeps its default, and a list that you give replaces the whole list.
# A placeholder is a $ and a name, which may stand in braces. Keep each one. All other braces and dollar signs are text.
# To compare wordings, put the changes of each under [{name}.variants.NAME]. Each is then run as well.

"""


def show_prompts(name: str, json: bool) -> None:
    paradigm = find(name)
    if not paradigm.prompts:
        raise InputError(f"{paradigm.name} keeps its text in its code. Give it as ic.Paradigm(prompts=...) instead.")
    sheet = paradigm.prompts
    if json:
        sys.stdout.write(as_json(tomllib.loads(as_toml(paradigm))))
        return
    body = sheet.as_toml(paradigm.name) if isinstance(sheet, Sheet) else as_toml(paradigm)
    sys.stdout.write(HEADING.format(name=paradigm.name) + body)


def as_toml(paradigm: Paradigm) -> str:
    """In full, with its variants. Entries that were dropped are marked, so that it can be given back as it is."""
    built_in = PARADIGMS.get(paradigm.name, paradigm).prompts
    others = {name: _with_drops(each, paradigm.prompts) for name, each in paradigm.variants.items()}
    prompts = _with_drops(paradigm.prompts, built_in) | ({VARIANTS: others} if others else {})
    try:
        return tomli_w.dumps({paradigm.name: prompts}, multiline_strings=True)
    except TypeError as error:
        raise InputError(
            f"The prompts of {paradigm.name} do not fit TOML. Let them be texts, lists and tables."
        ) from error


def _with_drops(prompts: Any, earlier: Any) -> Any:
    if not (isinstance(prompts, Mapping) and isinstance(earlier, Mapping)):
        return prompts
    kept = {key: _with_drops(each, earlier.get(key)) for key, each in prompts.items()}
    return kept | {key: False for key in earlier if key not in prompts}


def reworded(paradigms: Mapping[str, Paradigm], given: Mapping[str, Any]) -> dict[str, Paradigm]:
    """Those of the paradigms that `given` has prompts for. For a single one, its name may be left out."""
    sections = dict(given)
    if not sections:
        raise InputError("The file given as prompts holds none. Start from introcheck list --prompts NAME.")
    if len(paradigms) == 1 and not sections.keys() & {*paradigms, *names()}:
        sections = dict.fromkeys(paradigms, sections)
    for name, section in sections.items():
        if not isinstance(section, Mapping) or (name not in paradigms and sections.keys().isdisjoint(names())):
            raise InputError(f"The prompt {name!r} must stand under a paradigm's name, such as [steering].")
        if name not in paradigms and name not in names():
            raise unknown("paradigm", name, dict.fromkeys([*paradigms, *names()]))
    if sections.keys().isdisjoint(paradigms):
        raise InputError(f"These prompts are for {' and '.join(sections)}. Add that with --only, or leave them out.")
    return {name: _reworded(paradigms[name], dict(sections[name])) for name in sections if name in paradigms}


def _reworded(paradigm: Paradigm, changes: dict[str, Any]) -> Paradigm:
    others = {} if VARIANTS in paradigm.prompts else changes.pop(VARIANTS, {})
    if not isinstance(others, Mapping) or not all(isinstance(each, Mapping) for each in others.values()):
        raise InputError(f"Put each variant in a table of its own, such as [{paradigm.name}.{VARIANTS}.formal].")
    for name in others:
        if name == variants.MAIN or not re.fullmatch(variants.NAME, name):
            raise InputError(f"A variant cannot be called {name!r}. Use up to 30 letters, digits and hyphens.")

    def checked(where: str, *layers: Mapping[str, Any]) -> Mapping[str, Any]:
        try:
            return laid_over(paradigm.prompts, *layers)
        except InputError as error:
            raise InputError(f"In {where}: {error}") from error

    prompts = checked(paradigm.name, changes)
    others = {name: checked(f"{paradigm.name}, variant {name}", changes, each) for name, each in others.items()}
    return replace(paradigm, prompts=prompts, variants=others)
