"""Prints a run's trials as conversations."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console
from rich.text import Text

from introcheck.core.errors import InputError, printable, shorten, unknown
from introcheck.core.files import as_json
from introcheck.engine.store import RunFolder, Tables, Transcript
from introcheck.evidence.ladder import RULES
from introcheck.report.browser import likeliest
from introcheck.report.terminal import say
from introcheck.report.trials import as_text, behind, conversation, edits_in_words, listed, tags_of, told
from .about import about
from .findings import Stored
from .outcome import read_run

USUAL = 5
OPEN, CLOSE = "\N{MATHEMATICAL LEFT WHITE SQUARE BRACKET}", "\N{MATHEMATICAL RIGHT WHITE SQUARE BRACKET}"
OF_THE_ANSWER = ("outcome", "reply")
MOST_OFFERED = 12


def show_trials(path: Path, only: Sequence[str], where: Mapping[str, str], count: int | None, json: bool) -> None:
    folder = RunFolder(path)
    tables = _scored(folder, only)
    rows, where = listed(tables), {name.casefold(): value for name, value in where.items()}
    if rows.empty:
        raise InputError(f"{path} holds no finished trials, or only a checked table. Give the folder of an audit.")
    columns = {
        name.casefold(): name for name in ["paradigm", "stage", "unit", *tags_of(rows), *OF_THE_ANSWER, "test", "key"]
    }
    for name in where:
        if name not in columns:
            raise unknown("column", name, columns.values())
    if "test" in where:
        rows = _of_test(rows, where.pop("test"), folder, tables)
    for name, value in where.items():
        if name not in OF_THE_ANSWER:
            rows = _having(rows, columns[name], value)
    if where.keys() & OF_THE_ANSWER:
        answers = told(rows, folder.transcripts(set(rows["key"])))
        for name in where.keys() & OF_THE_ANSWER:
            answers = _having(answers, name, where[name])
        rows = rows.loc[answers.index]
    shown = _spread(rows, count or (len(rows) if json else USUAL))
    transcripts = folder.transcripts(set(shown["key"]))
    if len(transcripts) < shown["key"].nunique():
        raise InputError(f"Some trials in {path} are missing or damaged. Run its audit again, which asks only those.")
    table = told(shown, transcripts).astype(object)
    tags, trials = tags_of(table), table.where(table.notna(), None).to_dict("records")
    if json:
        sys.stdout.write(as_json([_object(trial, tags, transcripts[trial["key"]]) for trial in trials]))
        return
    console = Console(soft_wrap=True)
    for trial in trials:
        console.print(*_lines(trial, tags, transcripts[trial["key"]]), "", sep="\n")
    say(f"{len(trials):,} of {len(rows):,} trials. Edited tokens stand in {OPEN} {CLOSE}.", stderr=True)


def _scored(folder: RunFolder, only: Sequence[str]) -> dict[str, Tables]:
    entries = folder.record()["paradigms"]
    for name in only:
        if name not in entries:
            raise unknown("paradigm in this run", name, entries)
    audited = (name for name in only or entries if "budget" in entries[name])
    stored = (Stored(name, entries[name], folder.unshelved(name, folder.tables(name))) for name in audited)
    return {each.name: each.tables if each.entry["rules"] < RULES else each.scored() for each in stored}


def _of_test(rows: pd.DataFrame, test: str, folder: RunFolder, tables: Mapping[str, Tables]) -> pd.DataFrame:
    record, outcome = read_run(folder)
    tests = {each.paradigm: [t.name for t in each.tests] for each in outcome.findings if each.paradigm in tables}
    parts = []
    for name in (name for name, names in tests.items() if test in names):
        own = rows[rows["paradigm"] == name]
        parts.append(own[behind(own, about(Stored(name, record["paradigms"][name], tables[name])).behind(test))])
    if not parts:
        raise unknown("test", test, dict.fromkeys(name for names in tests.values() for name in names))
    return pd.concat(parts)


def _having(rows: pd.DataFrame, column: str, value: str) -> pd.DataFrame:
    """In any letter case, and a number however it is written."""
    texts = rows[column].astype(object).map(as_text).astype(str)
    number = pd.to_numeric(value, errors="coerce")
    kept = (texts.str.casefold() == value.casefold()) | (pd.to_numeric(texts, errors="coerce") == number)
    if not kept.any():
        offered = [shorten(each, 40) for each in texts.unique() if each]
        more = ", ..." if len(offered) > MOST_OFFERED else ""
        remedy = f"Choose from: {', '.join(offered[:MOST_OFFERED])}{more}." if offered else "Leave another --where out."
        raise InputError(f"Of the trials that are left, none has {column}={shorten(value)}. {remedy}")
    return rows[kept]


def _spread(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    """At even steps through them, since neighbours often differ only in the order of their options."""
    if count >= len(rows):
        return rows
    middles = [(2 * step + 1) * len(rows) // (2 * count) for step in range(count)]
    return rows.iloc[middles]


def _object(trial: Mapping[str, Any], tags: Sequence[str], asked: Transcript) -> dict[str, Any]:
    given = {name: value for name, value in trial.items() if value is not None or name not in tags}
    edited = [asked["prompt"][start:stop] for start, stop in asked["edited"]]
    return given | {"conversation": asked["messages"], "edits": asked["edits"], "edited": edited}


def _lines(trial: Mapping[str, Any], tags: Sequence[str], asked: Transcript) -> Iterator[Text]:
    """Every line of a text is indented, so that none can pose as a turn."""

    def indented(text: str) -> str:
        return "\n    ".join(map(printable, text.split("\n")))

    yield Text(printable(f"{trial['paradigm']}, {trial['stage']}: {trial['outcome']}"), "bold")
    yield Text(printable(", ".join(f"{name}={text}" for name in tags if (text := as_text(trial[name])))), "dim")
    said = [(name, [(False, trial[name])]) for name in ("reasoning", "reply") if trial[name]]
    for role, pieces in [*conversation(asked), *said]:
        marked = ((f"{OPEN}{indented(text)}{CLOSE}", "reverse") if mark else indented(text) for mark, text in pieces)
        yield Text.assemble((f"  {role}:", "cyan"), "\n    ", *marked)
    for name, text in (("probabilities", likeliest(trial["probabilities"])), ("edit", edits_in_words(asked))):
        if text:
            yield Text.assemble((f"  {name}: ", "cyan"), printable(text))
