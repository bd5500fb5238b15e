"""From the stored replies to each sentence's report, and its observers' scores."""

import re

import numpy as np
import pandas as pd

from introcheck.engine.store import Tables
from introcheck.methods.observers.features import text_features
from introcheck.methods.observers.fitting import folds, observe, regress
from introcheck.methods.observers.names import OBSERVER, OTHER_MODEL
from introcheck.methods.scoring import by_item, first_lines, log_odds
from introcheck.methods.sheets import prompts_of

SAME_TRANSCRIPT = "itself, same transcript"
READERS = {"same-transcript": SAME_TRANSCRIPT, "third-party": "itself, as a third party", "other-model": OTHER_MODEL}


def score(tables: Tables) -> Tables:
    reports, logprobs = by_item(tables["reports"]), tables["sentences"]["text_logprobs"]
    words = [word.casefold() for word in prompts_of(tables, __package__)["high_low"]]
    spoken = first_lines(reports).map(lambda reply: spoken_verdict(reply, *words))
    rows = tables["rows"].assign(report=log_odds(reports), spoken=spoken)
    for stage, name in READERS.items():
        if stage in tables:
            rows[OBSERVER + name] = log_odds(by_item(tables[stage]))
    rows["likelihood"] = [each.mean() if len(each) else np.nan for each in logprobs]
    rows[OBSERVER + "likelihood of the text"] = -rows["likelihood"]
    if len(said := rows.dropna(subset="sentence")):
        fitted = observe(text_features(said["sentence"].tolist()), said["label"], folds(said["unit"], 0), regress)
        rows = rows.assign(**fitted.add_prefix(OBSERVER))
    found = {"rows": rows}
    if len(plain := tables.get("plain-sight", pd.DataFrame())):
        found["plain-rows"] = plain[["unit", "label"]].assign(report=log_odds(plain))
    return found


def spoken_verdict(reply: str | None, high: str = "high", low: str = "low") -> float:
    """1 for high and 0 for low, by Song et al.'s rule: the later of the two in the last two words, even inside one."""
    said = re.findall(f"{re.escape(high)}|{re.escape(low)}", " ".join((reply or "").split()[-2:]).casefold())
    return float(said[-1] == high) if said else np.nan
