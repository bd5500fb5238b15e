"""Audits each model of a plan under each seed. One model's failure does not stop the rest."""

import gc
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from introcheck.commands.audit import audit_opened, opened_models
from introcheck.core.errors import as_ours
from introcheck.engine.store import RunFolder
from introcheck.evidence.studies import Study
from introcheck.report.terminal import say
from .plan import Model, Plan
from .register import registered, save
from .results import WHOLE_RUN, publish_study


def run_study(plan: Plan, out: Path) -> Study:
    with RunFolder(out).locked():
        register = registered(plan, out)
        say(f"The plan is registered, with the digest {register['plans'][-1]['digest']}.", stderr=True)
        for model, entry in zip(plan.models, register["models"], strict=True):
            try:
                _run_model(model, entry["runs"], out, partial(save, out, register))
            except BaseException as error:  # it could not be loaded
                for run in (run for run in entry["runs"] if not run["done"]):
                    run |= _failure(error, model)
                save(out, register)
            gc.collect()  # before the next model's weights are loaded
        return publish_study(out)


def _run_model(model: Model, runs: Sequence[dict[str, Any]], out: Path, keep: Callable[[], None]) -> None:
    with opened_models(model.options) as opened:
        for run in runs:
            say(f"{model.label}, seed {run['seed']}:", stderr=True)
            try:
                outcome = audit_opened(replace(model.options, seed=run["seed"], out=out / run["folder"]), *opened)
            except BaseException as error:
                run |= _failure(error, model)
            else:
                # The folder may also hold paradigms of an earlier plan, or under its settings.
                lacking = {*outcome.skipped, *outcome.failed}
                finished = [name for name in model.options.paradigms if name not in lacking]
                run |= {"paradigms": finished, "skipped": outcome.skipped, "failed": outcome.failed, "done": True}
            keep()


def _failure(error: Exception, model: Model) -> dict[str, Any]:
    reason = str(as_ours(error, model.label))
    say(f"{model.label} failed. {reason}", stderr=True)
    return {"failed": {WHOLE_RUN: reason}, "done": True}
