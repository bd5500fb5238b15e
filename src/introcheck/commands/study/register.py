"""study.json: each version of the plan, stored before its first trial, and how the current one's runs stand."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from introcheck.core.errors import InputError, shorten
from introcheck.core.files import as_json, write_atomically
from introcheck.core.secrets import withheld
from introcheck.engine import keys
from .plan import Model, Plan, flattened

FILE, FORMAT = "study.json", 1
Register = dict[str, Any]


def is_study(folder: Path) -> bool:
    return (folder / FILE).is_file()


def read_register(folder: Path) -> Register:
    try:
        register = json.loads((folder / FILE).read_bytes())
        if register["format"] > FORMAT:
            raise InputError(f"{folder} was written by a newer introcheck. Upgrade to open it.")
        plans = register["plans"]
        if plans and all(each["digest"] == _digest(each["plan"], each["files"]) for each in plans):
            return {name: register[name] for name in ("format", "plans", "primary", "margins", "models")}
    except (OSError, json.JSONDecodeError, UnicodeError, KeyError, TypeError):
        pass
    raise InputError(
        f"{folder / FILE} is damaged or was edited. Restore it; or move it away and run the study again, "
        "whose report will then say that its runs came before its plan."
    )


def save(folder: Path, register: Register) -> None:
    write_atomically(folder / FILE, as_json(register))


def registered(plan: Plan, folder: Path) -> Register:
    """With this plan as the last. Unless that is resumed, its runs are all to do again."""
    earlier: Register = read_register(folder) if is_study(folder) else {"plans": [], "models": []}
    plans, content, digest = earlier["plans"], plan.content, digest_of(plan)
    is_finished = all(run["done"] and not run["failed"] for model in earlier["models"] for run in model["runs"])
    if not is_finished and plans[-1]["digest"] == digest:
        return earlier
    if not plans or plans[-1]["digest"] != digest:
        begun = sum(any(run.glob("trials/*.parquet")) for run in folder.glob("*/seed-*"))
        time = datetime.now(UTC).isoformat(timespec="seconds")
        plans.append({"digest": digest, "time": time, "runs_begun": begun, "plan": content, "files": dict(plan.files)})
    models = [
        {"label": model.label, "parameters": model.parameters, "runs": [_to_do(model, seed) for seed in plan.seeds]}
        for model in plan.models
    ]
    register = {"format": FORMAT, "plans": plans, "primary": plan.primary, "margins": plan.margins, "models": models}
    save(folder, register)
    return register


def _to_do(model: Model, seed: int) -> dict[str, Any]:
    return {"seed": seed, "folder": model.run(seed), "paradigms": [], "skipped": {}, "failed": {}, "done": False}


def digest_of(plan: Plan) -> str:
    return _digest(plan.content, plan.files)


def _digest(content: Mapping[str, Any], files: Mapping[str, str]) -> str:
    """Of what the plan says, so comments and the order of its lines are free."""
    return hashlib.sha256(json.dumps([content, files], sort_keys=True).encode()).hexdigest()


def stamp(entry: Mapping[str, Any]) -> str:
    """Of a paradigm in a run's record. Its tables are named by their content."""
    return keys.digest([entry["tables"], entry["margin"], entry["seed"], entry.get("outdated")])


def history(register: Register) -> list[dict[str, Any]]:
    """Each version's digest, time and `runs_begun`, with its `changes` from the one before."""
    plans = register["plans"]
    return [
        {name: plan[name] for name in ("digest", "time", "runs_begun")} | {"changes": list(_changes(before, plan))}
        for before, plan in zip([plans[0], *plans], plans, strict=False)
    ]


def _changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    old, new = (dict(flattened(withheld(each["plan"]))) for each in (before, after))
    for key in old | new:
        was, now = (shorten(json.dumps(each.get(key), ensure_ascii=False), 1000) for each in (old, new))
        if key not in old:
            yield f"{key} was added: {now}"
        elif key not in new:
            yield f"{key} was removed: {was}"
        elif old[key] != new[key]:
            yield f"{key} was {was}, and became {now}"
    for file, digest in after["files"].items():
        if before["files"].get(file, digest) != digest:
            yield f"the content of {file} changed"
