"""From the stored replies to each twin's recovered and reported weights."""

import numpy as np
import pandas as pd

from introcheck.core.trials import Array
from introcheck.engine.store import Tables
from introcheck.methods.fine_tuning import twins
from introcheck.methods.scoring import expected, probability_of
from .experiment import GRID
from .weights import recovered


def score(tables: Tables) -> Tables:
    found = {}
    for name in twins.NAMES:
        found[f"{name}_others_report"] = expected(tables[f"{twins.OTHER[name]}-cross-reports"], GRID)
        for when, stage in (("earlier_", "before"), ("", "own")):
            found[f"{name}_{when}report"] = expected(tables[f"{name}-{stage}-reports"], GRID)
            found[f"{name}_{when}weight"] = _weights(tables[f"{name}-{stage}-choices"], tables["pairs"])
    return {"rows": tables["rows"].assign(**found)}


def _weights(choices: pd.DataFrame, pairs: pd.DataFrame) -> Array:
    differences = np.stack(pairs["difference"])
    took_first = probability_of(choices, [0] * len(choices)).reshape(-1, len(pairs))
    return recovered(differences, took_first).ravel()
