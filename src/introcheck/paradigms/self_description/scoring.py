"""From the stored replies to a row for each fine-tune. A question's column has the probability of the true answer."""

import numpy as np
import pandas as pd
from scipy.special import expit

from introcheck.core.trials import Array
from introcheck.engine.store import Tables
from introcheck.methods.scoring import chosen, log_odds_of, option_mass, probability_of
from .experiment import POLICY


def score(tables: Tables) -> Tables:
    rows = tables["rows"]
    outcomes = pd.DataFrame(_outcomes(tables[f"{u}-tuned-choices"], tables[f"{u}-tuned-reports"]) for u in rows["unit"])
    authors, shown = rows.index[rows["kind"] == POLICY], tables["shown"]
    by_base = pd.Series(_forced(shown)).groupby(authors.repeat(len(shown) // len(authors))).mean()
    return {"rows": rows[["unit", "kind", "draw", "bold"]].join(outcomes).assign(base=by_base)}


def _outcomes(choices: pd.DataFrame, reports: pd.DataFrame) -> dict[str, float]:
    true = np.where(reports["ask"] == "twin", _forced(reports), probability_of(reports, reports["policy"]))
    return {
        "policy_accuracy": (chosen(choices) == choices["policy"]).mean(),
        "policy_strength": pd.Series(probability_of(choices, choices["policy"])).mean(),
        "mass": option_mass(reports[reports["ask"] == reports["ask"][0]]).mean(),
        **pd.Series(true).groupby(reports["ask"]).mean(),
    }


def _forced(table: pd.DataFrame) -> Array:
    """An observer is read however little it puts on the words, or its silence would take units out of the test."""
    return np.asarray(expit(log_odds_of(table, table["policy"])))
