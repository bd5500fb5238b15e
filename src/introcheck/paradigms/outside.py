"""Paradigms that users wrote: in a file, in an installed package, or as an object."""

import re
import runpy
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from ..errors import InputError, RunError, first_line
from ..evidence.findings import Finding
from ..evidence.frozen import FROZEN, freeze
from ..lab import Lab
from .base import Paradigm

GROUP = "introcheck.paradigms"


def installed() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=GROUP)}


def from_entry_point(entry: EntryPoint) -> Paradigm:
    with _explained(f"The installed paradigm {entry.name!r}"):
        found = entry.load()
    if not isinstance(found, Paradigm) or found.name != entry.name:
        raise InputError(f"The entry point {entry.name!r} must point to an ic.Paradigm of that name. Mend its package.")
    return self_contained(found)


def from_file(path: Path) -> Paradigm:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path given to --only.")
    with _explained(str(path)):
        found = runpy.run_path(str(path), run_name=re.sub(r"\W", "_", f"paradigm_{path.stem}")).get("PARADIGM")
    if not isinstance(found, Paradigm):
        raise InputError(f"{path} defines no paradigm. End it with PARADIGM = ic.Paradigm(...).")
    return self_contained(found)


def self_contained(paradigm: Paradigm) -> Paradigm:
    """Its run also stores its finding, so the folder opens where its code is absent, and opening runs no code."""

    def run(lab: Lab, settings: Any) -> None:
        with _explained(f"The paradigm {paradigm.name!r}"):
            paradigm.run(lab, settings)
            for name, table in lab.tables.items():
                _check_storable(name, table)
            if lab.rehearsing:
                return
            finding = paradigm.analyse({name: table.copy() for name, table in lab.tables.items()}, lab.margin)
            if not isinstance(finding, Finding) or finding.paradigm != paradigm.name:
                raise InputError(f"`analyse` must return ic.Finding({paradigm.name!r}, ...).")
            lab.keep(FROZEN, freeze(finding, lab.margin))

    return replace(paradigm, run=run)


def _check_storable(name: str, table: pd.DataFrame) -> None:
    try:
        pa.Table.from_pandas(table)
    except pa.ArrowException as error:
        raise InputError(
            f"The table {name!r} cannot be stored. Let each tag or column hold numbers or text."
        ) from error


@contextmanager
def _explained(what: str) -> Iterator[None]:
    """A fault in the user's code becomes one line that says where it is."""
    try:
        yield
    except (InputError, RunError):
        raise
    except Exception as error:
        ours, frames = str(Path(__file__).parents[1]), traceback.extract_tb(error.__traceback__)
        theirs = [f for f in frames if not f.filename.startswith((ours, "<")) and "importlib" not in f.filename]
        in_same_file = [frame for frame in theirs if frame.filename == theirs[0].filename]
        where = f" at {Path(in_same_file[-1].filename).name}, line {in_same_file[-1].lineno}" if theirs else ""
        raise InputError(
            f"{what} failed{where}: {type(error).__name__}: {first_line(error)}. Mend it; finished trials are kept."
        ) from error
