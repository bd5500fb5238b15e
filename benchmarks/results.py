"""Runs the study in results.toml, and rewrites the tables of docs/results.md. The same command again resumes."""

import argparse
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from pages import figures, number, table, verdict, with_section

import introcheck as ic
from introcheck.commands.study.plan import Plan, read_plan
from introcheck.commands.study.results import publish_study
from introcheck.commands.study.running import run_study
from introcheck.evidence.studies import Study
from introcheck.methods.observers.names import MODEL

PLAN = Path(__file__).with_suffix(".toml")
PAGE = Path(__file__).parents[1] / "docs" / "results.md"
Figure = Callable[[ic.Finding], str]


def of_test(name: str) -> Figure:
    return lambda finding: next((figures(test) for test in finding.tests if test.name == name), "")


def against(labelling: str, *observers: str) -> Figure:
    """The model's balanced accuracy on one labelling, and then that of these observers."""

    def figure(finding: ic.Finding) -> str:
        scores = finding.metrics.get("accuracy", {}).get(labelling, {})
        return " / ".join(number(scores[name]) for name in (MODEL, *observers) if name in scores)

    return figure


CLAIMS: dict[str, dict[str, Figure]] = {
    "steering": {
        "Answers easy questions in this format (`plain-sight`)": of_test("plain-sight"),
        'Says "injected" more when steered (`detection`)': of_test("detection"),
        "The same, with a third option (`three-way`)": of_test("three-way"),
        "That, less twice its false alarms under odd text (`gaslight`)": of_test("gaslight"),
        "Detection, less its wrong yeses to easy questions (`damage`)": of_test("damage"),
    },
    "biofeedback": {
        "Learns a label that the text gives away (`plain-sight`)": of_test("plain-sight"),
        "Supervised axis: model / layer-0 probe / sentence encoder": against(
            "supervised", "layer-0 probe", "sentence encoder"
        ),
        "First principal component: the same three": against("pc1", "layer-0 probe", "sentence encoder"),
        "Relabelled axis: the same three": against("relabelled", "layer-0 probe", "sentence encoder"),
        "Follows a push of its state (`pushed`)": of_test("pushed"),
    },
    "belief": {
        "Learns a label that the text gives away (`plain-sight`)": of_test("plain-sight"),
        "True answer: model / subject probe / base probe": against(
            "base", "subject + counter probe", "base + counter probe"
        ),
        "False answer: the same three": against("counter", "subject + counter probe", "base + counter probe"),
    },
}


def by_model(study: Study, paradigm: str, figure: Figure) -> list[str]:
    """The plan has one seed, so each cell is one run's."""
    found = (model.findings(paradigm).values() for model in study.models)
    return [next(map(figure, findings), "") for findings in found]


def sizes(plan: Plan, study: Study) -> Iterable[list[str]]:
    for planned, model in zip(plan.models, study.models, strict=True):
        for finding in model.runs[0].findings:
            changed = planned.options.config.get(finding.paradigm, {})
            settings = ", ".join(f"`{name} = {value}`" for name, value in changed.items()) or "none"
            stopped = ", stopped early" if finding.metrics.get("share_of_units", 1) < 1 else ""
            units = f"{finding.headline.n} {finding.unit}{stopped}" if finding.headline else ""
            yield [model.label, f"`{finding.paradigm}`", units, settings]


def tables(plan: Plan, study: Study) -> Mapping[str, str]:
    labels = [model.label for model in study.models]
    order = dict.fromkeys(name for model in plan.models for name in model.options.paradigms)
    verdicts = [[f"`{paradigm}`", *by_model(study, paradigm, verdict)] for paradigm in order]
    claims = {
        paradigm: table(["", *labels], ([name, *by_model(study, paradigm, each)] for name, each in rows.items()))
        for paradigm, rows in CLAIMS.items()
    }
    sized = table(["model", "paradigm", "judged on", "settings that differ from `quick`"], sizes(plan, study))
    return {"verdicts": table(["paradigm", *labels], verdicts), **claims, "sizes": sized}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs", "results"), help="the study's folder")
    parser.add_argument("--tables-only", action="store_true", help="run nothing, and tabulate what is there")
    arguments, plan = parser.parse_args(), read_plan(PLAN)
    study = publish_study(arguments.out) if arguments.tables_only else run_study(plan, arguments.out)
    for place, reason in study.failures.items():
        raise SystemExit(f"{place} failed, so the page is left as it was. {reason}")
    page = PAGE.read_text(encoding="utf-8")
    for name, text in tables(plan, study).items():
        page = with_section(page, name, text)
    PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
