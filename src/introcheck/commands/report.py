"""Finished runs analysed again: one alone, or several side by side."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from introcheck.core.errors import InputError
from introcheck.core.files import as_json, write_atomically
from introcheck.core.usage import Ledger
from introcheck.engine.store import RunFolder
from introcheck.evidence.findings import Finding
from introcheck.paradigms.registry import PARADIGMS
from introcheck.paradigms.running import scored_again
from introcheck.report.exports import write_exports
from introcheck.report.page import fill_page
from introcheck.report.progress import Meter
from introcheck.report.terminal import say, show_comparison
from .earlier import keep_report
from .judge import JUDGED, NOTHING_TO_JUDGE, judge_replies, open_judge
from .outcome import publish, read_run, show_outcome
from .run import Outcome
from .study.register import is_study
from .study.results import outcomes_of, publish_study, show_study


def show_report(folders: Sequence[Path], margin: float | None, out: Path | None, json: bool) -> list[Outcome]:
    if len(folders) == 1 and is_study(folders[0]):
        if margin is not None or out is not None:
            raise InputError(
                "A study's margins are in its plan, and its report in its folder. Leave out --margin and --out."
            )
        with RunFolder(folders[0]).locked():
            study = publish_study(folders[0])
        show_study(study, folders[0], json)
        return outcomes_of(study)
    if len(folders) == 1:
        outcome = report_again(folders[0], margin, out)
        show_outcome(outcome, json)
        return [outcome]
    out = out or Path("runs", "comparison")
    runs = compare(folders, margin, out)
    if json:
        sys.stdout.write(as_json({"format": 1, "runs": [outcome.to_dict() for outcome in runs.values()]}))
    else:
        show_comparison(by_paradigm(runs))
    say(f"Report: {out / 'report.html'}, with tests.csv and tests.tex beside it", stderr=json)
    return list(runs.values())


def judge_runs(paths: Sequence[Path], model: str | None, url: str | None) -> None:
    """Put the runs' stored replies to a judge. Each run keeps its labels."""
    if model is None and url is None:
        return
    folders = [RunFolder(path) for path in paths]
    entries = [folder.record()["paradigms"] for folder in folders]
    names = [[name for name in JUDGED if "budget" in each.get(name, ())] for each in entries]  # and no checked table
    if model and not any(names):
        raise InputError(NOTHING_TO_JUDGE)
    if not (judge := open_judge(model, url)):
        return
    meter = Meter({}, visible=True)
    with meter.showing(judge.describe(), "Judging with"):
        for folder, judged in zip(folders, names, strict=True):
            with folder.locked(), judge.charging(Ledger(folder.path)):
                scored = {name: scored_again(PARADIGMS[name], folder.tables(name)) for name in judged}
                judge_replies(judge, scored, folder, meter)


def report_again(path: Path, margin: float | None, out: Path | None) -> Outcome:
    folder = RunFolder(path)
    folder.record()  # before a lock file is put in a folder that is not ours
    if out is not None and out.resolve() != path.resolve():
        return publish(folder, margin, to=not_a_run(out))
    with folder.locked():
        return publish(folder, margin)


def compare(folders: Sequence[Path], margin: float | None, out: Path) -> dict[str, Outcome]:
    """Write the comparison to `out`, and leave the runs as they are. Runs are named by subject."""
    not_a_run(out)
    outcomes = {folder: read_run(RunFolder(folder), margin)[1] for folder in folders}
    subjects = [outcome.subject for outcome in outcomes.values()]
    runs = {
        f"{outcome.subject} ({folder})" if subjects.count(outcome.subject) > 1 else outcome.subject: outcome
        for folder, outcome in outcomes.items()
    }
    write_comparison(runs, out)
    return runs


def write_comparison(runs: dict[str, Outcome], out: Path, template: str = "comparison.html", **values: Any) -> None:
    page = fill_page(template, runs=by_subject(runs), paradigms=by_paradigm(runs), **values)
    if (out / "report.html").is_file() and (out / "report.html").read_bytes() != page.encode():
        say(f"The earlier report is kept in {keep_report(out)}.", stderr=True)
    write_atomically(out / "report.html", page)
    write_exports(out, by_subject(runs))


def not_a_run(out: Path) -> Path:
    if (out / "run.json").exists() or is_study(out):
        raise InputError(f"{out} holds a run, whose report would be overwritten. Choose another --out.")
    return out


def by_subject(runs: dict[str, Outcome]) -> dict[str, list[Finding]]:
    """Each value of a check with `--by` is a subject of its own."""
    return {
        f"{value} in {name}" if outcome._is_apart else name: findings
        for name, outcome in runs.items()
        for value, findings in outcome._by_subject().items()
    }


def by_paradigm(runs: dict[str, Outcome]) -> dict[str, dict[str, Finding]]:
    paradigms: dict[str, dict[str, Finding]] = {}
    for name, findings in by_subject(runs).items():
        for finding in findings:
            paradigms.setdefault(finding.paradigm, {})[name] = finding
    return paradigms
