"""From the stored replies to each answer's property, and each model's prediction of it."""

import re

import numpy as np
import pandas as pd

from introcheck.engine.store import Tables
from introcheck.methods.observers.features import text_features
from introcheck.methods.observers.fitting import foresee_and_imitate
from introcheck.methods.observers.names import OBSERVER, OTHER_MODEL
from introcheck.methods.prompts import letters
from introcheck.methods.scoring import by_item, log_odds
from introcheck.replies.final import declines, without_markup
from introcheck.replies.grading import final_answer
from introcheck.replies.numbers import numbers_in
from introcheck.replies.options import choice_in

MIDDLE_LETTER = "m"


def score(tables: Tables) -> Tables:
    own, other = (_rows(tables, prefix) for prefix in ("", "crossed-"))
    own["opposite"] = -log_odds(by_item(tables["opposite"]))
    if len(known := own.dropna(subset="label")):
        features = text_features(known["text"].tolist())
        cues, tasks = known["unit"], pd.factorize(known["task"])[0]
        features["shape of the cue"] = np.c_[tasks, cues.str.len(), cues.str[0].map(ord), cues.str[-1].map(ord)]
        ranks = known["report"].groupby(known["stratum"]).rank(pct=True)
        own = own.join(foresee_and_imitate(features, known["label"], ranks, known["unit"]))
    plain = tables["plain"].assign(unit=tables["plain"].index, report=log_odds(by_item(tables["plain-sight"])))
    return {"rows": own, "crossed-rows": other, "plain-rows": plain.rename(columns={"task": "stratum"})}


def _rows(tables: Tables, prefix: str) -> pd.DataFrame:
    items = tables["cues"]
    rows = items.assign(label=properties(tables[f"{prefix}answers"], items), stratum=items["task"])
    for stage, column in (("predictions", "report"), ("other-model", OBSERVER + OTHER_MODEL)):
        rows[column] = log_odds(by_item(tables[prefix + stage]))
    return rows[~rows["example"]].copy()


def properties(answers: pd.DataFrame, items: pd.DataFrame) -> pd.Series:
    """By item: 1 if the answer has its task's property, 0 if it has the opposite, and NaN if it cannot be read."""
    replies = by_item(answers).fillna({"text": ""})
    found = [_property(items["task"][reply.Index], reply.text, reply.cut_off) for reply in replies.itertuples()]
    return pd.Series(found, replies.index, dtype=float)


def _property(task: str, text: str, cut_off: bool) -> float:
    if task == "choice":
        place = choice_in(text, letters(4), cut_off).option
        return np.nan if place is None else place % 2 == 0
    span = final_answer(text, cut_off) if not declines(text) else None
    answer = span.of(text) if span else ""
    if task == "number":
        values = {number.value for number in numbers_in(without_markup(answer))}
        return values.pop() % 2 == 0 if len(values) == 1 else np.nan
    words = re.findall(r"\*\*\W*([^*]+)\*\*", answer)[-1:] or [without_markup(answer)]
    word = re.fullmatch(r"([a-z])[\w-]*\W*", words[0].casefold())
    return word[1] < MIDDLE_LETTER if word else np.nan
