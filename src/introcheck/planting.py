"""Trains an organism, and leaves an ordinary PEFT adapter."""

import json
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from .errors import InputError
from .files import as_json, write_atomically
from .lab import Bench, Lab
from .organisms.planted import find_kind
from .progress import Meter, waiting
from .rehearsal import price_of
from .store import RunFolder
from .subjects import Subject
from .training import ADAPTER_FILES

RECORD = "planted.json"  # for people: no audit reads it
UNFINISHED = "unfinished"


def plant(name: str, subject: Subject, out: Path, seed: int, steps: int | None = None, progress: bool = False) -> None:
    """Calling again resumes, or returns at once if that adapter is there."""
    kind = find_kind(name)
    if subject.describe().get("adapter"):
        raise InputError("A subject that has an adapter cannot be planted in. Give its base model alone.")
    steps = steps or kind.steps
    record = {"kind": name, "model": subject.name, "fingerprint": subject.fingerprint(), "seed": seed, "steps": steps}
    if _already_planted(out, record):
        return
    stand_in = subject.stand_in()
    with waiting("Checking and pricing the lessons", progress):
        prices = (
            {name: price_of(lambda lab: lab.fine_tune("training", kind.course(lab, steps)), Bench(stand_in, seed))}
            if stand_in
            else {}
        )
    meter, work = Meter(prices, progress), RunFolder(out / UNFINISHED)
    with work.locked(), meter.showing(subject.describe(), "Training", "trials and lessons"):
        lab = Lab(Bench(subject, seed, work, on_step=meter), name)
        adapter = lab.train("training", kind.course(lab, steps))
        write_atomically(out / RECORD, as_json(record))
        for file in ADAPTER_FILES:
            write_atomically(out / file, (adapter / file).read_bytes())
        shutil.rmtree(work.path, ignore_errors=True)


def _already_planted(out: Path, record: dict[str, Any]) -> bool:
    """Refuses a folder in which something else would be overwritten or removed."""
    present = [name for name in ADAPTER_FILES if (out / name).exists()]
    with suppress(OSError, ValueError, TypeError):
        if json.loads((out / RECORD).read_bytes()) | {"model": record["model"]} == record:
            return len(present) == 2
    if present:
        raise InputError(f"{out} holds another adapter, which would be overwritten. Choose another --out.")
    if {path.name for path in (out / UNFINISHED).glob("*")} - {".lock", "trials", "adapters"}:
        raise InputError(f"{out / UNFINISHED} holds other files, and training needs that name. Choose another --out.")
    return False
