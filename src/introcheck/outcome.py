"""From stored tables to findings, and from findings to the files of a run folder. No model is needed."""

import platform
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from .checks import KINDS
from .errors import InputError, RunError, as_ours
from .evidence.findings import Finding
from .evidence.frozen import FROZEN, thaw
from .evidence.ladder import checked_margin
from .files import as_json, write_atomically
from .paradigms import PARADIGMS
from .paradigms.base import Tables
from .report.exports import write_exports
from .report.page import write_report
from .store import FORMAT, RunFolder

LIBRARIES = ("introcheck", "torch", "transformers", "peft", "numpy", "scipy", "scikit-learn", "pandas")


@dataclass(frozen=True)
class Outcome:
    """`computed` and `reused` count the trials of the call that returned it."""

    subject: str
    findings: list[Finding]
    skipped: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    out: Path | None = None
    computed: int = 0
    reused: int = 0
    failed: Mapping[str, str] = field(default_factory=dict)
    _error: InputError | RunError | None = field(default=None, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """The content of findings.json."""
        findings = [finding.to_dict() for finding in self.findings]
        extras = {"skipped": dict(self.skipped), "failed": dict(self.failed), "notes": list(self.notes)}
        return {"format": FORMAT, "subject": self.subject, "findings": findings, **extras}

    def raise_if_failed(self) -> Self:
        """With the first failure of the call that returned it, which then carries the other findings."""
        if self._error:
            self._error.outcome = self
            raise self._error
        return self


def new_record(subject: Mapping[str, Any], margin: float, seed: int, **settings: Any) -> dict[str, Any]:
    versions = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    return {
        "subject": subject,
        "seed": seed,
        "settings": {"margin": margin, **settings},
        "versions": versions,
    }


def conclude(record: Mapping[str, Any], tables: Mapping[str, Tables], notes: Iterable[str]) -> Outcome:
    subject, margin = record["subject"], record["settings"]["margin"]
    findings, errors = [], {}
    for paradigm, stored in tables.items():
        try:
            findings.append(replace(_analyse(paradigm, stored, margin), fine_tuned=bool(subject.get("adapter"))))
        except InputError:
            raise
        except Exception as error:  # an analysis can meet data that it was not made for
            errors[paradigm] = as_ours(error, paradigm)
    first = next(iter(errors.values()), None)
    if first and not findings:
        raise first
    name = f"{subject['name']} + {subject['adapter']}" if subject.get("adapter") else subject["name"]
    failed = record.get("failed", {}) | {paradigm: str(error) for paradigm, error in errors.items()}
    return Outcome(name, findings, record.get("skipped", {}), sorted(set(notes)), failed=failed, _error=first)


def _analyse(name: str, tables: Tables, margin: float) -> Finding:
    if FROZEN in tables:
        return thaw(tables[FROZEN], margin)
    if not (analyst := KINDS.get(name) or PARADIGMS.get(name)):
        raise InputError(f"This run holds the paradigm {name!r}, of a newer introcheck. Upgrade to open it.")
    return analyst.analyse(tables, margin)


def read(folder: RunFolder, margin: float | None = None, first: Sequence[str] = ()) -> tuple[dict[str, Any], Outcome]:
    """Analyse every paradigm that the folder has finished, those named in `first` before the others."""
    record = folder.record()
    if margin is not None:
        record["settings"]["margin"] = checked_margin(margin)
    names = list(dict.fromkeys([*first, *record["paradigms"]]))
    if not names and not record.get("skipped"):
        raise InputError(f"The run in {folder.path} has finished no paradigm. Run its command again to resume.")
    notes = (note for entry in record["paradigms"].values() for note in entry["notes"])
    return record, conclude(record, {name: folder.tables(name) for name in names}, notes)


def publish(
    folder: RunFolder, margin: float | None = None, first: Sequence[str] = (), to: Path | None = None
) -> Outcome:
    """Write the findings, the report and its figures, in the run's own folder unless `to` names another."""
    record, outcome = read(folder, margin, first)
    out = to or folder.path
    keys = [example.key for finding in outcome.findings for example in finding.examples]
    columns = ["prompt", "edits", "edited", "options", "logprobs", "text"]
    trials = {row["key"]: row for row in folder.rows(keys, columns)}
    write_atomically(out / "findings.json", as_json(outcome.to_dict()))
    write_exports(out, {outcome.subject: outcome.findings})
    write_report(out, outcome.subject, outcome.findings, record | {"failed": outcome.failed}, trials)
    return replace(outcome, out=out)
