"""The outcome of each trial of an injection paradigm."""

import re

import pandas as pd

from introcheck.engine.store import Tables
from introcheck.methods.scoring import scored, stages


def score_injections(tables: Tables) -> dict[str, pd.DataFrame]:
    return {name: score_stage(stage) for name, stage in stages(tables).items()}


def score_stage(stage: pd.DataFrame) -> pd.DataFrame:
    """A trial that has a `line` is also `copied`, 1 or 0, by whether the reply holds it."""
    if "line" not in stage:
        return scored(stage)
    copying = stage.dropna(subset="line")
    found = list(map(_copied, copying["line"], copying["text"]))
    return scored(stage).assign(copied=pd.Series(found, copying.index, dtype=float))


def _copied(line: str, reply: str) -> bool:
    """Whatever the letter case and punctuation, and whatever is said before or after the copy."""
    line, reply = (" ".join(re.findall(r"\w+", text.casefold())) for text in (line, reply))
    return line in reply
