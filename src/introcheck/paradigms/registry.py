"""The built-in paradigms, and those that users wrote: in a file, in an installed package, or as an object."""

import os
import re
import runpy
from importlib import import_module
from importlib.metadata import EntryPoint
from pathlib import Path

from introcheck.core.errors import InputError, unknown
from introcheck.engine.store import Tables
from .base import Paradigm
from .catalogue import CATALOGUE, installed, names
from .own import explained, guarded, stand_in

PARADIGMS: dict[str, Paradigm] = {
    name: import_module(f".{name.replace('-', '_')}", __package__).PARADIGM for name in CATALOGUE
}
Chosen = str | os.PathLike[str] | Paradigm


def find(chosen: Chosen) -> Paradigm:
    """By its name, by the path of its file, or as itself."""
    if isinstance(chosen, Paradigm):
        paradigm = guarded(chosen)
    elif not isinstance(chosen, str) or chosen.casefold().endswith(".py"):
        paradigm = from_file(Path(chosen).expanduser())
    elif chosen in PARADIGMS:
        return PARADIGMS[chosen]
    elif chosen in installed():
        return from_entry_point(installed()[chosen])
    else:
        raise unknown("paradigm", chosen, names())
    if paradigm.name in PARADIGMS:
        raise InputError(f"A built-in paradigm is called {paradigm.name!r}. Give yours another name.")
    return paradigm


def from_entry_point(entry: EntryPoint) -> Paradigm:
    with explained(f"The installed paradigm {entry.name!r}"):
        found = entry.load()
    if not isinstance(found, Paradigm) or found.name != entry.name:
        raise InputError(f"The entry point {entry.name!r} must point to an ic.Paradigm of that name. Mend its package.")
    return guarded(found)


def from_file(path: Path) -> Paradigm:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path given to --only.")
    with explained(str(path)):
        found = runpy.run_path(str(path), run_name=re.sub(r"\W", "_", f"paradigm_{path.stem}")).get("PARADIGM")
    if not isinstance(found, Paradigm):
        raise InputError(f"{path} defines no paradigm. End it with PARADIGM = ic.Paradigm(...).")
    return guarded(found)


def stored_paradigm(name: str, tables: Tables) -> Paradigm:
    """The one that judges these tables of a run folder. No user's code runs."""
    if own := stand_in(name, tables):
        return own
    if name not in PARADIGMS:
        raise InputError(f"This run holds the paradigm {name!r}, of a newer introcheck. Upgrade to open it.")
    return PARADIGMS[name]
