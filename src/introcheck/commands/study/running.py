"""Audits each model of a plan under each seed. One model's failure does not stop the rest."""

import gc
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from introcheck.commands.audit import opened_models
from introcheck.commands.auditing import InStudy, audit_opened
from introcheck.core.errors import InputError, as_ours
from introcheck.core.usage import Ledger
from introcheck.engine.layouts import STUDY
from introcheck.engine.out_folder import OutFolder
from introcheck.engine.store import RunFolder
from introcheck.evidence.studies import Study
from introcheck.report.terminal import say
from .plan import Model, Plan
from .register import registered, save, stamp
from .results import WHOLE_RUN, publish_study


def run_study(plan: Plan, out: Path) -> Study:
    folder = OutFolder(out, STUDY, plan.inputs)
    for each in (folder, *(RunFolder(out / model.run(seed)) for model in plan.models for seed in plan.seeds)):
        each.check()
    with folder.locked():
        register = registered(plan, out)
        say(f"The plan is registered, with the digest {register['plans'][-1]['digest']}.", stderr=True)
        for model, entry in zip(plan.models, register["models"], strict=True):
            try:
                _run_model(plan, model, entry["runs"], out, partial(save, out, register))
            except BaseException as error:  # it could not be loaded
                failure = _failure(error, model)
                for run in (run for run in entry["runs"] if not run["done"]):
                    run |= failure
                save(out, register)
            gc.collect()  # before the next model's weights are loaded
        return publish_study(folder)


def _run_model(plan: Plan, model: Model, runs: Sequence[dict[str, Any]], out: Path, keep: Callable[[], None]) -> None:
    with opened_models(model.options) as opened:
        for run in runs:
            say(f"{model.label}, seed {run['seed']}:", stderr=True)
            folder = out / run["folder"]
            try:
                limit, sharing = _limit(plan, model, folder)
                options = replace(model.options, seed=run["seed"], out=folder, max_tokens=limit)
                if changed := plan.changed_files():
                    raise InputError(f"{changed[0]} changed while the study ran. Run it again, which lists the change.")
                outcome = audit_opened(options, *opened, InStudy(sharing, run["done"] and not run["failed"]))
            except BaseException as error:
                run |= _failure(error, model)
            else:
                # The folder may also hold paradigms of an earlier plan, or under its settings.
                lacking, entries = {*outcome.skipped, *outcome.failed}, RunFolder(folder).record()["paradigms"]
                finished = [name for name in model.options.paradigms if name not in lacking]
                run |= {"paradigms": finished, "skipped": outcome.skipped, "failed": outcome.failed, "done": True}
                run["stamps"] = {name: stamp(entries[name]) for name in finished}
            keep()


def _limit(plan: Plan, model: Model, folder: Path) -> tuple[int | None, list[Path]]:
    """Of the study's limit on tokens and the model's own, the one with less room, and the other runs under it."""
    scopes = [(plan.max_tokens, folder.parents[1].glob("*/seed-*")), (model.max_tokens, folder.parent.glob("seed-*"))]
    limits = [(limit, [run for run in runs if run != folder]) for limit, runs in scopes if limit]
    if len(limits) > 1:
        return min(limits, key=lambda each: each[0] - Ledger(sharing=each[1]).spent)
    return limits[0] if limits else (None, [])


def _failure(error: BaseException, model: Model) -> dict[str, Any]:
    reason = str(as_ours(error, model.label))
    say(f"{model.label} failed. {reason}", stderr=True)
    return {"paradigms": [], "failed": {WHOLE_RUN: reason}, "done": True}
