"""A user's paradigm. Its faults get one line, and its run opens where its code is absent."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from inspect import getfile
from pathlib import Path
from traceback import extract_tb
from typing import Any

import msgspec
import pandas as pd
import pyarrow as pa

from introcheck.controls.claim import Claim
from introcheck.controls.paired import Effect, Paired, PlainSight, Rival
from introcheck.core.errors import InputError, RunError, checked_name, first_line
from introcheck.engine.lab import Lab
from introcheck.engine.migration import OWN
from introcheck.engine.store import Tables
from introcheck.evidence.findings import Finding, Missing, Section
from introcheck.evidence.frozen import freeze, thaw
from .base import Paradigm

OTHER_MARGIN = (
    "This finding keeps its margin of {:g}. For another, run its audit again with --margin: no trial is repeated."
)


class _StoredClaim(msgspec.Struct):
    """A claim that holds no code."""

    unit: str
    success: str
    evidence: Paired
    controls: list[Effect | Rival | PlainSight]
    untested: dict[str, str]
    fine_tuned: bool
    caveat: str


def guarded(paradigm: Paradigm) -> Paradigm:
    """Tables that cannot be stored show already in the dry run."""
    what = f"The paradigm {paradigm.name!r}"

    @explained(what)
    def run(lab: Lab, settings: Any) -> None:
        paradigm.run(lab, settings)
        _storable(lab.tables)

    @explained(what)
    def analyse(tables: Tables, margin: float) -> Finding:
        finding = paradigm.finding({name: table.copy() for name, table in tables.items()}, margin)
        if not isinstance(finding, Finding) or finding.paradigm != paradigm.name:
            raise InputError(f"`analyse` must return ic.Finding({paradigm.name!r}, ...).")
        return finding

    score = explained(what)(lambda tables: _storable(paradigm.score(tables)))
    return replace(paradigm, run=run, score=score, analyse=analyse, claim=() if paradigm.analyse else paradigm.claim)


def in_place_of_code(paradigm: Paradigm, outcomes: Tables, margin: float) -> Tables:
    """Its finding, and its claim too if that is only data."""
    try:
        claim = msgspec.json.encode(msgspec.convert(paradigm.claim, _StoredClaim, from_attributes=True)).decode()
    except msgspec.ValidationError:
        claim = ""
    finding = freeze(paradigm.finding(outcomes, margin))
    return {OWN: pd.DataFrame([{"claim": claim, "margin": margin, "finding": finding}])}


def stand_in(name: str, tables: Tables) -> Paradigm | None:
    """From what `in_place_of_code` stored, if these are the tables of a user's paradigm."""
    if OWN not in tables:
        return None
    paradigm = Paradigm(name=name, question="", run=lambda *_: None, analyse=_stored_finding)
    if not (claim := tables[OWN]["claim"][0]):
        return paradigm
    declared = msgspec.structs.asdict(msgspec.json.decode(claim, type=_StoredClaim))
    return replace(paradigm, claim=Claim(**declared), analyse=None)


def _stored_finding(tables: Tables, margin: float) -> Finding:
    stored = tables[OWN].iloc[0]
    gaps = [Missing(OTHER_MARGIN.format(stored["margin"]))] if stored["margin"] != margin else []
    return thaw(stored["finding"]).extended(Section(gaps=gaps))


def _storable(tables: Tables) -> Tables:
    for name, table in tables.items():
        try:
            pa.Table.from_pandas(table)
        except pa.ArrowException as error:
            raise InputError(
                f"The table {name!r} cannot be stored. Let each tag or column hold numbers or text."
            ) from error
    return {checked_name("table", name): table for name, table in tables.items()}


@contextmanager
def explained(what: str) -> Iterator[None]:
    """A fault in the user's code becomes one line that says where it is."""
    try:
        yield
    except (InputError, RunError):
        raise
    except Exception as error:
        ours, frames = (str(Path(__file__).parents[1]), getfile(contextmanager), "<"), extract_tb(error.__traceback__)
        theirs = [f for f in frames if not f.filename.startswith(ours) and "importlib" not in f.filename]
        in_same_file = [frame for frame in theirs if frame.filename == theirs[0].filename]
        where = f" at {Path(in_same_file[-1].filename).name}, line {in_same_file[-1].lineno}" if theirs else ""
        raise InputError(
            f"{what} failed{where}: {type(error).__name__}: {first_line(error)}. Mend it; finished trials are kept."
        ) from error
