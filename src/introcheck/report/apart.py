"""The findings of one check with `--by`: a page that sets them side by side, and a report for each."""

import re
from collections.abc import Mapping
from dataclasses import replace

from introcheck.core.files import Files
from introcheck.evidence.charts import Dots, estimates
from introcheck.evidence.findings import Finding
from .exports import side_by_side
from .page import Figures, Shown, fill_page, report_files

MOST_CHARTS = 4


def apart_files(run: Shown, rows: Mapping[str | None, int]) -> Files:
    """`rows` counts those of each value."""
    folders = {
        each.by: "by/" + re.sub(r"[^A-Za-z0-9.]+", "-", f"{at}-{each.by}")[:60]
        for at, each in enumerate(run.findings, 1)
    }
    files: Files = {}
    for finding in run.findings:
        record = {**run.record, "subject": run.record["subject"] | {"rows": rows[finding.by]}}
        alone = replace(run, subject=str(finding.by), findings=[finding], record=record, tables={})
        files |= {f"{folders[finding.by]}/{name}": each for name, each in report_files(alone, {}, lambda _: {}).items()}
    paradigm, charts, figures = run.findings[0].paradigm, _charts(run), Figures()
    figures.draw(paradigm, charts)
    values = {"charts": charts, "images": figures.images, "folders": folders}
    page = fill_page("apart.html", **vars(run), **values, paradigm=paradigm, rows=side_by_side(run.findings))
    return {**files, **figures.files, "report.html": page}


def _charts(run: Shown) -> list[Dots]:
    """One for each of the first tests, with the values in the order of the first."""
    ordered = sorted(run.findings, key=_rank)
    judged = {test.name: test for each in ordered for test in each.tests if test.rung != "valid"}
    charts = []
    for name, like in list(judged.items())[:MOST_CHARTS]:
        panel = estimates({str(each.by): test.interval for each in ordered for test in each.tests if test.name == name})
        caption = f"{re.sub(r' [(][^(]*[)]$', '', like.measures)}. With 95% intervals."
        charts.append(Dots(f"by-{name}", f"{name} ({like.rung})", caption, {"": panel}, "Estimate", 0.0))
    return charts


def _rank(finding: Finding) -> float:
    test = finding.headline
    return -test.estimate if test and test.n else 1.0
