"""The run folder: every trial by its content, each paradigm's tables, and the record of the run."""

import hashlib
import json
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from introcheck.core.errors import InputError
from introcheck.core.files import as_json, write_atomically
from introcheck.core.trials import Result, Trial
from . import shelf
from .key_table import KeyTable
from .keys import trial_key
from .layouts import HEX, RUN
from .migration import STACKED, migrated, migrated_finding, migrated_tables
from .out_folder import OutFolder
from .schema import (
    RESULT_COLUMNS,
    SCHEMA,
    TRANSCRIPT_SCHEMA,
    VECTORS_SCHEMA,
    adding_zero,
    plain_trial_in,
    result_in,
    row_of,
)

FORMAT = 1
Tables = Mapping[str, pd.DataFrame]  # of one paradigm, by name
Transcript = Mapping[str, Any]  # what a trial asked: see `transcript`
RESULTS = ("run.json", "trials", "tables", "findings.json", "report.html")
UNREADABLE = (pa.ArrowException, OSError, KeyError)


class RunFolder(OutFolder):
    """Read freely. Write only inside `locked`."""

    def __init__(self, path: Path, inputs: Iterable[Path] = ()) -> None:
        super().__init__(path, RUN, inputs)
        self._shards: KeyTable | None = None

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return type(self), (self.path,)  # a copy reads its own index

    def record(self) -> dict[str, Any]:
        if record := self.earlier():
            return record
        if (self.path / "trials").is_dir() or (self.path / "tables").is_dir():
            remedy = "Run the audit or check that wrote it again, with this --out. Stored trials are reused."
        else:
            remedy = "Give a folder that introcheck wrote with --out."
        fault = "has a run.json that is damaged or foreign" if (self.path / "run.json").exists() else "has no run.json"
        raise InputError(f"{self.path} {fault}. {remedy}")

    def earlier(self) -> dict[str, Any]:
        """The record, or nothing if it is lost or damaged."""
        try:
            record = json.loads((self.path / "run.json").read_bytes())
            if record["format"] > FORMAT:
                raise InputError(f"{self.path} was written by a newer introcheck. Upgrade to open it.")
            if {"fingerprint", "name"} <= set(record["subject"]) and isinstance(record["paradigms"], dict):
                return _with_outdated(migrated(record))
        except (OSError, json.JSONDecodeError, UnicodeError, KeyError, TypeError, AttributeError):
            pass
        return {}

    def claim(self, record: Mapping[str, Any]) -> None:
        """Start or continue this subject's run here. Paradigms that it finished earlier are kept."""
        earlier, subject = self.earlier(), record["subject"]
        if earlier and earlier["subject"]["fingerprint"] != subject["fingerprint"]:
            raise InputError(
                f"{self.path} holds the run of another subject, {earlier['subject']['name']!r}. Other weights, "
                "or another adapter, tokenizer, precision or table, count as that. Choose another --out."
            )
        if not earlier and any((self.path / name).exists() for name in RESULTS) and not self._is_of(subject):
            raise InputError(f"{self.path} holds results that are not this subject's. Choose another --out.")
        self._write_record({"format": FORMAT, **record, "paradigms": earlier.get("paradigms", {})})

    def update(self, **parts: Any) -> None:
        self._write_record(self.record() | parts)

    def refuse_to_replace(self, paradigms: Iterable[str], seed: int) -> None:
        """Where a finding is of another seed, or its stored answers are wrong and would be reused."""
        finished = self.earlier().get("paradigms", {})
        for name in (name for name in paradigms if name in finished):
            if (earlier := finished[name].get("seed", seed)) != seed:
                raise InputError(
                    f"{self.path} holds {name} with seed {earlier}, whose finding seed {seed} would replace. "
                    "Give each seed its own --out."
                )
            if finished[name].get("flaw") == STACKED:
                raise InputError(f"{name} cannot go on in {self.path}, since {STACKED}. Choose another --out.")

    def _is_of(self, subject: Mapping[str, Any]) -> bool:
        """For a folder with no record. A trial's key can be made again only with its own subject's fingerprint."""
        if not (one_of_each_shard := self._index().one_key_for_each_value()):  # a checked table has no trials
            with suppress(OSError, ValueError, KeyError, TypeError):
                return bool(json.loads((self.path / "findings.json").read_bytes())["subject"] == subject["name"])
            return False
        names, tried = set(), False
        for row in self.rows(one_of_each_shard, [name for name in SCHEMA.names if name not in ("key", "states")]):
            names.add(row["subject"])
            if trial := plain_trial_in(row):
                tried = True
                if trial_key(subject["fingerprint"], row["prompt"], trial) == row["key"]:
                    return True
        # Fine-tunes have fingerprints of their own. The name will do then, since another's keys could never be reused.
        return subject["name"] in names and (not tried or (self.path / "adapters").is_dir())

    def finish(self, paradigm: str, entry: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> None:
        """Tables are named by content and listed last, so a kill leaves the old set whole or the new."""
        record = self.record()
        files = {name: self._write_table(f"{paradigm}-{name}", table) for name, table in tables.items()}
        replaced = set(record["paradigms"].get(paradigm, {}).get("tables", {}).values()) - set(files.values())
        record["paradigms"][paradigm] = {**entry, "tables": files}
        if not entry.get("outdated"):
            record.get("failed", {}).pop(paradigm, None)
        self._write_record(record)
        for name in replaced:
            (self.path / "tables" / Path(name).name).unlink(missing_ok=True)
        shelved = {self.path / file for file in map(shelf.file_of, tables.values()) if file}
        for file in set((self.path / "tables" / paradigm).glob(f"*-{HEX * 12}.parquet")) - shelved:
            file.unlink()

    def shelve(self, paradigm: str, name: str, table: pd.DataFrame) -> pd.DataFrame:
        """Gives the row that stands for the table."""
        return shelf.pointer(self._write_table(f"{paradigm}/{name}", table), table)

    def _write_table(self, name: str, table: pd.DataFrame) -> str:
        content = _parquet(pa.Table.from_pandas(table, preserve_index=False))
        file = f"tables/{name}-{hashlib.sha256(content).hexdigest()[:12]}.parquet"
        write_atomically(self.path / file, content)
        return file

    def tables(self, paradigm: str, beginning: str = "") -> dict[str, pd.DataFrame]:
        with self._reading_tables(paradigm):
            files = self.record()["paradigms"][paradigm]["tables"]
            wanted = (name for name in files if name.startswith(beginning))
            return migrated_tables({name: _read(self.path / files[name]).to_pandas() for name in wanted})

    def findings(self, paradigm: str) -> list[dict[str, Any]]:
        """As they were last reported, or none if that file is lost or damaged."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = json.loads((self.path / "findings.json").read_bytes())["findings"]
            return [migrated_finding(each) for each in stored if each["paradigm"] == paradigm]
        return []

    def unshelved(self, paradigm: str, tables: Tables) -> Tables:
        files = {name: file for name, table in tables.items() if (file := shelf.file_of(table))}
        with self._reading_tables(paradigm):
            return {**tables, **{name: _read(self.path / file).to_pandas() for name, file in files.items()}}

    @contextmanager
    def _reading_tables(self, paradigm: str) -> Iterator[None]:
        try:
            yield
        except UNREADABLE as error:
            entry = self.record()["paradigms"][paradigm]
            again = "Check the table into that folder again."
            if "budget" in entry:
                flags = f"--only {paradigm} --budget {entry['budget']} --seed {entry['seed']}"
                again = f"Audit into that folder again, as before, with {flags}. The stored trials rebuild it."
            raise InputError(f"A table of {paradigm} in {self.path} is missing or damaged. {again}") from error

    def adapter(self, key: str) -> Path:
        """Where the fine-tune with this key is kept, finished or not."""
        return self.path / "adapters" / key

    def add(self, origin: Mapping[str, str], answered: Sequence[tuple[str, Trial, Result]]) -> None:
        """Store one shard. `origin` has its paradigm, stage and subject."""
        keys = [key for key, _, _ in answered]
        file = self.path / "trials" / f"{hashlib.sha256(''.join(keys).encode()).hexdigest()[:20]}.parquet"
        rows = [{"key": key, **origin, **row_of(trial, result)} for key, trial, result in answered]
        write_atomically(file, _parquet(pa.Table.from_pylist(rows, SCHEMA)))
        for earlier in set(self._index().get(keys).values()) - {file.name}:
            _drop_rows(file.with_name(earlier), keys)
        self._index().set(keys, file.name)

    def results(self, keys: Collection[str]) -> dict[str, Result]:
        """The stored answers among these, without their prompts."""
        return {row["key"]: result_in(row) for row in self.rows(keys, RESULT_COLUMNS)}

    def transcripts(self, keys: Collection[str]) -> Mapping[str, Transcript]:
        return {row["key"]: row for row in self.rows(keys, TRANSCRIPT_SCHEMA.names[1:], TRANSCRIPT_SCHEMA)}

    def with_zero_edits(self, keys: Collection[str]) -> set[str]:
        """Of these trials, the controls that take a treated trial's path and add nothing."""
        return {key for table in self._parts(keys, ["edits"], VECTORS_SCHEMA) for key in adding_zero(table)}

    def rows(self, keys: Collection[str], columns: list[str], schema: pa.Schema = SCHEMA) -> Iterator[dict[str, Any]]:
        for table in self._parts(keys, columns, schema):
            yield from table.to_pylist()

    def _parts(self, keys: Collection[str], columns: list[str], schema: pa.Schema) -> Iterator[pa.Table]:
        by_shard = defaultdict(list)
        for key, name in self._index().get(keys).items():
            by_shard[self.path / "trials" / name].append(key)
        for file, wanted in by_shard.items():
            try:
                # With the schema, a column that an older shard lacks is read as nulls.
                table = _read_shard(file, columns=["key", *columns], schema=schema, filters=[("key", "in", wanted)])
            except UNREADABLE:
                continue  # its trials are simply asked again
            yield table

    def some_rows(self, from_each_shard: int) -> Iterator[dict[str, Any]]:
        """Whole, and spread evenly over each shard."""
        for file in sorted(self.path.glob("trials/*.parquet")):
            with suppress(*UNREADABLE):
                shard = _read_shard(file, schema=SCHEMA)
                yield from shard[:: max(len(shard) // from_each_shard, 1)].to_pylist()

    def _index(self) -> KeyTable:
        """The name of the shard that holds each trial."""
        if self._shards is None:
            self._shards = KeyTable()
            for file in sorted(self.path.glob("trials/*.parquet")):
                try:
                    keys = _read(file, columns=["key"])["key"].to_pylist()
                except UNREADABLE:
                    continue
                self._shards.set(keys, file.name)
        return self._shards

    def _write_record(self, record: Mapping[str, Any]) -> None:
        write_atomically(self.path / "run.json", as_json(record))


def _with_outdated(record: dict[str, Any]) -> dict[str, Any]:
    """Marks each finding that the last audit did not renew. The mark outlasts the next audit's list of failures."""
    for name, entry in record["paradigms"].items():
        if name in record.get("failed", {}) or name in record.get("skipped", {}):
            entry["outdated"] = True
    return record


def _read(file: Path, columns: list[str] | None = None) -> pa.Table:
    with pq.ParquetFile(file, page_checksum_verification=True) as parquet:
        return parquet.read(columns)


def _read_shard(file: Path, **options: Any) -> pa.Table:
    # Without `partitioning=None`, a folder named like seed=1 would become a column.
    return pq.read_table(file, page_checksum_verification=True, partitioning=None, **options)


def _drop_rows(shard: Path, keys: list[str]) -> None:
    """Of trials that were asked again, so that each is stored once. A damaged shard goes whole."""
    try:
        write_atomically(shard, _parquet(_read_shard(shard, schema=SCHEMA, filters=[("key", "not in", keys)])))
    except UNREADABLE:
        shard.unlink(missing_ok=True)


def _parquet(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", write_page_checksum=True)
    return bytes(sink.getvalue())


def transcript(trial: Trial, result: Result) -> Transcript:
    """As a folder would give it, for a run that has none."""
    edits = [{"kind": edit.kind, "layer": edit.layer} for edit in trial.edits]
    prompt = sys.intern(str(result.prompt))  # many trials differ only in their edits
    return {
        "messages": trial.messages,
        "prompt": prompt,
        "options": trial.spellings,
        "edited": result.edited,
        "edits": edits,
    }
