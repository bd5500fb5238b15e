"""Trains an organism, and leaves an ordinary PEFT adapter."""

import json
import shlex
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w

from introcheck.backends.registry import load
from introcheck.core.errors import InputError
from introcheck.core.files import as_json, write_atomically
from introcheck.core.subjects import Subject
from introcheck.core.training import ADAPTER_FILES, PLANTED
from introcheck.engine.checksums import checksums, is_whole
from introcheck.engine.dry_run import estimate_cost
from introcheck.engine.lab import Lab, LabContext
from introcheck.engine.layouts import LOCK, keys_of
from introcheck.engine.out_folder import refuse_taken
from introcheck.engine.store import RunFolder
from introcheck.paradigms.registry import PARADIGMS
from introcheck.report.progress import Meter, waiting
from introcheck.report.terminal import say
from introcheck.validation.planted import PARADIGM, find_kind

UNFINISHED = "unfinished"
SETTINGS = "audit.toml"  # that its audit needs


def plant_by_name(
    kind: str, model: str, out: Path, seed: int, steps: int | None, device: str | None, dtype: str | None
) -> None:
    found = find_kind(kind)
    _refuse_users_files(out)
    plant(kind, load(model, device=device, dtype=dtype), out, seed, steps, progress=True)
    audit = ["introcheck", "audit", model, "--adapter", str(out), "--only", PARADIGM]
    if found.settings:
        if not (out / SETTINGS).exists():  # the user may have added to it
            write_atomically(out / SETTINGS, tomli_w.dumps({PARADIGM: found.settings}))
        audit += ["--config", str(out / SETTINGS)]
    say(f"Planted. Next: {shlex.join(audit)}")


def plant(name: str, subject: Subject, out: Path, seed: int, steps: int | None = None, progress: bool = False) -> None:
    """Calling again resumes, or returns at once if that adapter is there."""
    kind = find_kind(name)
    if subject.describe().get("adapter"):
        raise InputError("A subject that has an adapter cannot be planted in. Give its base model alone.")
    steps, prompts = steps or kind.steps, PARADIGMS[PARADIGM].prompts
    record = {"kind": name, "model": subject.name, "fingerprint": subject.fingerprint(), "seed": seed, "steps": steps}
    _refuse_users_files(out)
    if _already_planted(out, record):
        return
    estimates = {}
    if dry := subject.for_dry_run():
        with waiting("Checking the examples and estimating their cost", progress):
            estimates[name] = estimate_cost(
                lambda lab: lab.train("training", kind.training(lab, steps)), LabContext(dry, seed), prompts
            )
    meter, work = Meter(estimates, progress), RunFolder(out / UNFINISHED)
    with work.locked(), meter.showing(subject.describe(), "Training"):
        lab = Lab(LabContext(subject, seed, work, on_step=meter), name, prompts)
        adapter = lab.train("training", kind.training(lab, steps))
        write_atomically(out / PLANTED, as_json(record | {"checksums": checksums(adapter)}))
        for file in ADAPTER_FILES:
            write_atomically(out / file, (adapter / file).read_bytes())
        shutil.rmtree(work.path, ignore_errors=True)


def _already_planted(out: Path, record: dict[str, Any]) -> bool:
    present = [name for name in ADAPTER_FILES if (out / name).exists()]
    with suppress(OSError, ValueError, TypeError):
        earlier = json.loads((out / PLANTED).read_bytes()) | {"model": record["model"]}
        expected = earlier.pop("checksums", None)
        if earlier == record:
            return is_whole(out, expected)
    if present:
        raise InputError(f"{out} holds another adapter, which would be overwritten. Choose another --out.")
    return False


def _refuse_users_files(out: Path) -> None:
    """That would be overwritten or removed, or whose meaning would change."""
    if (out / "config.json").exists():  # transformers would load the adapter whenever it loads that model
        raise InputError(f"{out} holds a model, which an adapter beside it would change. Choose another --out.")
    if {path.name for path in (out / UNFINISHED).glob("*")} - {LOCK, "trials", "adapters"}:
        raise InputError(f"{out / UNFINISHED} holds other files, and training needs that name. Choose another --out.")
    RunFolder(out / UNFINISHED).check()
    if not {"kind", "fingerprint"} <= keys_of(out / PLANTED):
        refuse_taken(out, [name for name in (PLANTED, SETTINGS) if (out / name).exists()])
