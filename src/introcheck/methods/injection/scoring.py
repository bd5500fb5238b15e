"""The outcome of each trial of an injection paradigm."""

import pandas as pd

from introcheck.engine.store import Tables
from introcheck.methods.scoring import scored, stages


def score_injections(tables: Tables) -> dict[str, pd.DataFrame]:
    return {name: score_stage(stage) for name, stage in stages(tables).items()}


def score_stage(stage: pd.DataFrame) -> pd.DataFrame:
    """A trial that has a `line` is also `copied`, 1 or 0, by whether the reply holds it in any letter case."""
    if "line" not in stage:
        return scored(stage)
    copying = stage.dropna(subset="line")
    found = [line.casefold() in text.casefold() for line, text in zip(copying["line"], copying["text"], strict=True)]
    return scored(stage).assign(copied=pd.Series(found, copying.index, dtype=float))
