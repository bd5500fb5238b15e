"""From a study's run folders to its pooled findings, its comparisons and its report. No model is needed."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from introcheck.commands.outcome import read_run
from introcheck.commands.run import Outcome
from introcheck.core.errors import InputError, RunError
from introcheck.core.files import as_json
from introcheck.engine.migration import stamps_of
from introcheck.engine.out_folder import OutFolder
from introcheck.engine.store import RunFolder
from introcheck.evidence.studies import Run, Runs, Study
from introcheck.report.study import show_pooled, study_files
from introcheck.report.terminal import say, say_if_kept
from .register import history, read_register, stamp

WHOLE_RUN = "the run"
NOT_YET = "The study's last command did not reach it. Give that command again to resume."
OUTSIDE_THE_PLAN = "Its folder was audited again outside the study, so it is not pooled. Run the study again."
OTHER_WEIGHTS = "Its weights, precision or tokenizer are not those of seed {}. Move the outdated one out of the study."


def publish_study(folder: OutFolder) -> Study:
    register = read_register(folder.path)
    models = [_runs(folder.path, entry) for entry in register["models"]]
    study = Study(models, register["primary"], register["margins"], history(register))
    folder.publish(study_files(study))
    say_if_kept(folder.kept)
    return study


def _runs(folder: Path, entry: Mapping[str, Any]) -> Runs:
    runs, subjects = [], dict[int, Mapping[str, Any]]()
    for run in entry["runs"]:
        failed = run["failed"] if run["done"] else {WHOLE_RUN: NOT_YET}
        found = Run(run["seed"], run["folder"], [], run["skipped"], failed)
        try:
            if run["paradigms"]:
                record, outcome = read_run(RunFolder(folder / run["folder"]), anew=True)
                for seed, subject in subjects.items():
                    if subject["fingerprint"] != record["subject"]["fingerprint"]:
                        raise InputError(OTHER_WEIGHTS.format(seed))
                subjects[run["seed"]] = record["subject"]
                found = _as_planned(found, run, record, outcome)
        except (InputError, RunError) as error:
            found = replace(found, failed={WHOLE_RUN: str(error)})
        runs.append(found)
    subject = next(iter(subjects.values()), {})
    return Runs(entry["label"], subject.get("name"), entry["parameters"] or subject.get("parameters"), runs)


def _as_planned(found: Run, run: Mapping[str, Any], record: Mapping[str, Any], outcome: Outcome) -> Run:
    """With the findings that are still those which the study's own command left."""
    entries = record["paradigms"]
    today = {name: stamp(entry) for name, entry in entries.items()}
    kept = stamps_of(run, record, today)
    planned = [name for name in run["paradigms"] if name in today and kept.get(name) == today[name]]
    failed = {name: OUTSIDE_THE_PLAN for name in run["paradigms"] if name not in planned}
    failed |= {name: reason for name, reason in outcome.failed.items() if name in planned}
    return replace(
        found,
        findings=[finding for finding in outcome.findings if finding.paradigm in planned],
        failed={**found.failed, **failed},
        unfinished={name: entries[name]["unfinished"] for name in planned if "unfinished" in entries[name]},
    )


def outcomes_of(study: Study) -> list[Outcome]:
    """Each model's pooled findings, as `--require` takes them."""
    return [
        Outcome(
            model.label,
            list(study.pooled[model.label].values()),
            skipped={name: reason for run in model.runs for name, reason in run.skipped.items()},
            _incomplete={name: reason for run in model.runs for name, reason in _incomplete(run).items()},
            _seeds={run.seed: run.findings for run in model.runs},
        )
        for model in study.models
    ]


def _incomplete(run: Run) -> dict[str, str]:
    return {**dict.fromkeys(run.skipped, f"seed {run.seed} skipped it"), **run.unfinished}


def show_study(study: Study, folder: Path, json: bool) -> None:
    if json:
        sys.stdout.write(as_json(study.to_dict()))
    else:
        show_pooled(study)
    for version in study.history[1:]:
        say(f"Note: The plan changed on {version['time']}: {'; '.join(version['changes'])}.", stderr=True)
    say(f"Report: {folder / 'report.html'}", stderr=json)
    if failures := study.failures:
        (place, reason), *others = failures.items()
        raise RunError(f"{place} failed{f', and so did {len(others)} more' if others else ''}. {reason}")
