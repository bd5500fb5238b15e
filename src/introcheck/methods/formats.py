"""The answer format is chosen by what the model can do in plain sight on development items, never by the effect."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from introcheck.core.errors import InputError, unknown
from introcheck.engine.lab import Lab
from introcheck.engine.store import Tables
from introcheck.evidence.charts import Listing
from introcheck.evidence.findings import Section
from .selection import choose

WITH_EXAMPLES = " with examples"
NEAR_BEST = 0.05  # as a share of the best score


def check_format(given: str, formats: Sequence[str]) -> None:
    if given and given not in formats:
        raise unknown("answer format", given, formats)


def choose_format(
    lab: Lab, formats: Sequence[str], fixed: str, score: Callable[[Lab, str], float], least: float
) -> str:
    """`score` asks the trials of one format, and gives at most 1.

    The first format stays unless another exceeds `least` and is clearly better. Of near ties the earlier wins.
    """
    scores = pd.Series(dtype=float)
    for name in [fixed] if fixed else formats:
        try:
            scores[name] = np.nan if fixed else score(lab.within(f"format {name}"), name)
        except InputError:  # its examples do not fit the context, or the tokenizer cannot tell its answers apart
            if name == formats[0]:
                raise
            continue
        if scores[name] >= 1 - NEAR_BEST:  # none could be clearly better
            break
    able = scores > least
    chosen = choose(scores, valid=able, near_best=NEAR_BEST, prefer=formats.index) if able.any() else scores.index[0]
    lab.keep("formats", pd.DataFrame({"format": scores.index, "score": scores, "chosen": scores.index == chosen}))
    return str(chosen)


def format_section(tables: Tables, measures: str) -> Section:
    rows = tables["formats"]
    caption = f"{measures}, on development items. The effect played no part in the choice."
    listings = [Listing("Choice of answer format", caption, rows)] if rows["score"].count() else []
    return Section(metrics={"format": rows["format"][rows["chosen"]].iloc[0]}, listings=listings)
