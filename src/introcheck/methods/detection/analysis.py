"""The tests of the first four rungs, from our own trials."""

import pandas as pd

from introcheck.engine.store import Tables
from introcheck.evidence.answers import answers_test
from introcheck.evidence.findings import Missing
from introcheck.evidence.ladder import Test
from introcheck.methods.injection.vectors import manipulation_test
from .claims import CLAIMS, crowded_controls, judge
from .pairing import contrasts_of, with_controls


def lower_tests(tables: Tables, paired: pd.DataFrame, margin: float) -> tuple[list[Test], list[Missing]]:
    """The tests of the first four rungs, and the controls among them that had no room. See `paired_trials`."""
    trials, contrasts = judged_trials(tables), contrasts_of(paired)
    claims = [judge(name, contrasts, margin) for name in CLAIMS]
    # A control has no concept, so each of its prompts is a unit.
    units = trials.assign(unit=trials["concept"].fillna(trials["key"]))
    baselines = paired.groupby(["design", "condition", "answer"])["baseline"].mean()
    valid = [answers_test(units, "unit", "condition"), manipulation_test(tables["manipulation"])]
    return valid + claims, crowded_controls(claims, baselines.get)


def judged_trials(tables: Tables) -> pd.DataFrame:
    return pd.concat([tables["steered"], tables["gaslight"]], ignore_index=True)


def paired_trials(tables: Tables) -> pd.DataFrame:
    return pd.concat([with_controls(tables[stage]) for stage in ("steered", "gaslight")], ignore_index=True)


def naming_ranks(table: pd.DataFrame) -> pd.DataFrame:
    """By concept: its word's `rank` among all the words when it is injected, and its `usual` one."""
    return table[table["option"] >= 0].set_index("concept")[["rank", "usual"]]
