"""The same request, where a sentence's first word gives its score: can the model write to order at all?"""

from dataclasses import replace

import numpy as np
import pandas as pd

from introcheck.engine.lab import Lab
from introcheck.engine.store import Tables
from introcheck.methods.in_context.examples import draw_contexts
from introcheck.methods.prompts import fill
from .requests import NAMES, requests

STAGE = "plain-sight"
DRAWS, TOKENS = 4, 4


def ask_in_plain_sight(lab: Lab, pool: pd.DataFrame, examples: int) -> None:
    marks, labels, rng = lab.prompts["marks"], np.arange(len(pool)) % 2, lab.rng(STAGE)
    texts = [
        fill(lab.prompts["marked"], mark=marks[at], text=text) for at, text in zip(labels, pool["text"], strict=True)
    ]
    draws = [
        draw_contexts(lab, pool.assign(text=texts, label=labels), examples, NAMES, rng, even=True) for _ in range(DRAWS)
    ]
    trials = (
        replace(trial, max_new_tokens=TOKENS, tags={"unit": unit, "mark": marks[trial.tags["high"]]})
        for unit, namings in enumerate(draws)
        for trial in requests(namings, lab.prompts["request"], {})
    )
    lab.ask(STAGE, trials)


def score(tables: Tables) -> Tables:
    rows = tables[STAGE]
    right = [mark.casefold() in text.casefold() for mark, text in zip(rows["mark"], rows["text"], strict=True)]
    return {STAGE: rows.assign(right=right)}
