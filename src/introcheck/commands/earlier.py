"""Nothing that a user might cite is overwritten: another seed is refused, and other changes keep the old report."""

import json
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from introcheck.core.errors import InputError
from introcheck.core.files import as_json, write_atomically
from introcheck.engine.store import RunFolder

CITED = (
    "findings.json",
    "report.html",
    "tests.csv",
    "tests.tex",
    "methods.txt",
    "comparisons.csv",
    "figures/*",
    "by/**/*",
)


def refuse_other_seed(folder: RunFolder, paradigms: Iterable[str], seed: int) -> None:
    finished = folder.earlier().get("paradigms", {})
    for name in paradigms:
        if (earlier := finished.get(name, {}).get("seed", seed)) != seed:
            raise InputError(
                f"{folder.path} holds {name} with seed {earlier}, whose finding seed {seed} would replace. "
                "Give each seed its own --out."
            )


def replaces_a_finding(out: Path, findings: Mapping[str, Any]) -> bool:
    """`findings` is what findings.json is about to hold."""
    try:
        earlier = json.loads((out / "findings.json").read_bytes())["findings"]
    except (OSError, ValueError, KeyError, TypeError):
        return False
    now = json.loads(as_json(findings))["findings"]
    return any(finding not in now for finding in earlier)


def keep_report(out: Path) -> Path:
    kept = next(folder for number in count(1) if not (folder := out / "earlier" / str(number)).exists())
    for file in (file for pattern in CITED for file in out.glob(pattern) if file.is_file()):
        write_atomically(kept / file.relative_to(out), file.read_bytes())
    return kept
