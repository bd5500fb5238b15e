"""From a study's run folders to its pooled findings, its comparisons and its report. No model is needed."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from introcheck.commands.earlier import keep_report, replaces_a_finding
from introcheck.commands.outcome import read_run
from introcheck.commands.run import Outcome
from introcheck.core.errors import InputError, RunError
from introcheck.core.files import as_json, write_atomically
from introcheck.engine.store import RunFolder
from introcheck.evidence.studies import Run, Runs, Study
from introcheck.report.study import show_pooled, write_study
from introcheck.report.terminal import say
from .register import history, read_register

WHOLE_RUN = "the run"
NOT_YET = "The study's last command did not reach it. Give that command again to resume."
OTHER_WEIGHTS = "Its weights, precision or tokenizer are not those of seed {}. Delete the folder that is out of date."


def publish_study(folder: Path) -> Study:
    register = read_register(folder)
    models = [_runs(folder, entry) for entry in register["models"]]
    study = Study(models, register["primary"], register["margins"], history(register))
    content = study.to_dict()
    if replaces_a_finding(folder, content):
        say(f"A finding changed. The earlier report is kept in {keep_report(folder)}.", stderr=True)
    write_atomically(folder / "findings.json", as_json(content))
    write_study(folder, study)
    return study


def _runs(folder: Path, entry: Mapping[str, Any]) -> Runs:
    runs, subjects = [], dict[int, Mapping[str, Any]]()
    for run in entry["runs"]:
        findings, failed = [], run["failed"] if run["done"] else {WHOLE_RUN: NOT_YET}
        try:
            if run["paradigms"]:
                record, outcome = read_run(RunFolder(folder / run["folder"]))
                for seed, subject in subjects.items():
                    if subject["fingerprint"] != record["subject"]["fingerprint"]:
                        raise InputError(OTHER_WEIGHTS.format(seed))
                subjects[run["seed"]] = record["subject"]
                findings = [finding for finding in outcome.findings if finding.paradigm in run["paradigms"]]
                failed = outcome.failed
        except (InputError, RunError) as error:
            failed = {WHOLE_RUN: str(error)}
        runs.append(Run(run["seed"], run["folder"], findings, run["skipped"], failed))
    subject = next(iter(subjects.values()), {})
    return Runs(entry["label"], subject.get("name"), entry["parameters"] or subject.get("parameters"), runs)


def outcomes_of(study: Study) -> list[Outcome]:
    """Each model's pooled findings, as `--require` takes them."""
    return [Outcome(label, list(findings.values())) for label, findings in study.pooled.items()]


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
