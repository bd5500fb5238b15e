"""A finding as a table, for a paradigm whose code may be absent when its run is opened."""

import json
from dataclasses import asdict, replace
from typing import Any

import pandas as pd

from introcheck.core.errors import InputError
from .charts import Curves
from .findings import Finding, Missing
from .intervals import Interval
from .ladder import Test

FROZEN = "frozen-finding"
OTHER_MARGIN = (
    "This finding keeps its margin of {:g}. For another, run its audit again with --margin: no trial is repeated."
)


def freeze(finding: Finding, margin: float) -> pd.DataFrame:
    if finding.gaps or finding.listings or finding.examples or not all(type(c) is Curves for c in finding.charts):
        raise InputError("A finding of your own can hold tests, metrics and ic.Curves. Leave the rest out.")
    content = {
        name: getattr(finding, name) for name in ("paradigm", "unit", "success", "caveat", "fine_tuned", "observers")
    } | {
        "untested": dict(finding.untested),
        "tests": [asdict(test) for test in finding.tests],
        "metrics": finding.to_dict()["metrics"],
        "charts": [_frozen_chart(chart) for chart in finding.charts if isinstance(chart, Curves)],
    }
    units = [{"index": list(map(str, test.units.index)), "data": test.units.tolist()} for test in finding.tests]
    text = json.dumps(content, default=lambda number: number.item())
    return pd.DataFrame([{"margin": margin, "finding": text, "units": json.dumps(units)}])


def thaw(table: pd.DataFrame, margin: float) -> Finding:
    content, own = json.loads(table["finding"][0]), table["margin"][0]
    units = json.loads(table["units"][0]) if "units" in table else [{}] * len(content["tests"])
    return replace(
        Finding(**content),
        tests=[
            Test(**test | {"interval": Interval(**test["interval"], units=pd.Series(**values, dtype=float))})
            for test, values in zip(content["tests"], units, strict=True)
        ],
        charts=[_thawed_chart(chart) for chart in content["charts"]],
        gaps=[Missing(OTHER_MARGIN.format(own))] if own != margin else [],
    )


def _frozen_chart(chart: Curves) -> dict[str, Any]:
    return vars(chart) | {
        "panels": {str(name): pd.DataFrame(rows).to_dict("tight") for name, rows in chart.panels.items()}
    }


def _thawed_chart(chart: dict[str, Any]) -> Curves:
    panels = {name: pd.DataFrame.from_dict(rows, "tight") for name, rows in chart["panels"].items()}
    return replace(Curves(**chart), panels=panels)
