"""The report: one HTML file with nothing to fetch and no script."""

import base64
import math
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from introcheck.core.files import write_atomically
from introcheck.evidence.findings import Finding
from introcheck.evidence.ladder import NEGATIVE, QUESTIONS, Test
from introcheck.evidence.summary import UNDERSTATES
from .figures import render
from .text import cell

MEANINGS = {
    "invalid": "The test could not be applied to this model. That says nothing of its nature.",
    "no-signal": "The reports do not track the truth in this test.",
    "input-driven": "The reports could be read off the input.",
    "nonspecific": "The reports follow priming, any oddity or damage, or a lean to one answer.",
    "inconclusive": "More units, a missing control or a stronger kind of test are needed.",
    "beats-observers": "The reports lead the observers that were tried. A better reader of the input might do as well.",
    "privileged": "The reports carry something that the input does not. That is not yet introspection.",
    "dissociable": "The reports also generalise, and come apart from first-order processing.",
}
BASES = {
    "intervention": "The text is held fixed, the state is changed, and the report must follow.",
    "crossed": "Two models each report on both, from the same text, and each must do better on itself.",
    "observers": "The report is only set against observers of the input, so it can at best beat those.",
}


def write_report(
    out: Path, subject: str, findings: Sequence[Finding], record: Mapping[str, Any], trials: Mapping[str, Any]
) -> None:
    """`trials` has the stored rows of the findings' examples, by key."""
    images = {}
    for finding in findings:
        for chart in (chart for chart in finding.charts if not chart.blank):
            files = render(chart)
            for kind, content in files.items():
                write_atomically(out / "figures" / f"{finding.paradigm}-{chart.name}.{kind}", content)
            images[chart] = base64.b64encode(files["svg"]).decode()
    page = fill_page("report.html", subject=subject, findings=findings, record=record, trials=trials, images=images)
    write_atomically(out / "report.html", page)


def fill_page(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(cell=cell, marked=_marked, gauge=_gauge, exp=math.exp, norm=np.linalg.norm)
    environment.globals.update(
        questions=QUESTIONS, meanings=MEANINGS, bases=BASES, negative=NEGATIVE, understates=UNDERSTATES
    )
    return environment.get_template(template).render(values)


def _marked(trial: Mapping[str, Any]) -> list[tuple[bool, str]]:
    """The prompt in pieces, each with whether its tokens were edited."""
    edited = np.zeros(len(trial["prompt"]), dtype=bool)
    for start, stop in trial["edited"]:
        edited[start:stop] = True
    runs = groupby(zip(edited, trial["prompt"], strict=True), key=lambda pair: pair[0])
    return [(bool(mark), "".join(character for _, character in run)) for mark, run in runs]


def _gauge(test: Test) -> dict[str, float] | None:
    """Positions, in hundredths of a scale from -0.5 to 1, for the picture of an interval."""
    points = {"zero": 0.0, "margin": test.margin, "low": test.low, "estimate": test.estimate, "high": test.high}
    if any(map(math.isnan, points.values())):
        return None
    return {name: round((min(max(value, -0.5), 1) + 0.5) / 1.5 * 100, 1) for name, value in points.items()}
