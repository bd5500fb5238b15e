"""A whole finding as JSON, for a paradigm whose code may be absent when its run is opened."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from introcheck.core.errors import InputError
from .charts import Chart, Example, Listing, Marked
from .findings import Finding, Missing, jsonable
from .intervals import Interval
from .ladder import Test

KIND = "$kind"
PARTS = (Finding, Test, Interval, Missing, Listing, Marked, Example, *Chart.__subclasses__())
MAKERS: dict[str, Any] = {part.__name__: part for part in PARTS} | {
    "Series": lambda **values: pd.Series(**values, dtype=float),
    "DataFrame": lambda **tight: pd.DataFrame.from_dict(tight, "tight"),
}


def freeze(finding: Finding) -> str:
    return json.dumps(replace(finding, metrics=jsonable(finding.metrics)), default=_plain)


def thaw(text: str) -> Finding:
    return json.loads(text, object_hook=lambda found: MAKERS[found.pop(KIND)](**found) if KIND in found else found)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, pd.Series):
        return {KIND: "Series", "index": list(map(str, value.index)), "data": value.tolist()}
    if isinstance(value, pd.DataFrame):
        return {KIND: "DataFrame", **value.to_dict("tight")}
    if type(value) not in PARTS:
        raise InputError(f"A finding cannot hold a {type(value).__name__}. Give numbers, text, lists and tables.")
    panels = {str(name): pd.DataFrame(rows) for name, rows in getattr(value, "panels", {}).items()}
    return {KIND: type(value).__name__, **vars(value), **({"panels": panels} if panels else {})}
