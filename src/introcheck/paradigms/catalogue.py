"""Which paradigms there are, known without importing any, so that `list` answers at once."""

import tomllib
from importlib.metadata import EntryPoint, entry_points
from importlib.resources import files
from typing import Any

GROUP = "introcheck.paradigms"
_ENTRIES = tomllib.loads(files(__package__).joinpath("catalogue.toml").read_text(encoding="utf-8"))
CATALOGUE: dict[str, dict[str, Any]] = {
    name: entry | {"name": name, "needs": tuple(entry["needs"])} for name, entry in _ENTRIES.items()
}


def installed() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=GROUP)}


def names() -> list[str]:
    """Of the built-in paradigms, then the installed ones."""
    return list(dict.fromkeys([*CATALOGUE, *sorted(installed())]))
