"""The outcome of each trial of detection."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from introcheck.core.trials import Array
from introcheck.engine.store import Tables
from introcheck.methods.injection.scoring import score_injections

ANSWERS = {"control": "nothing", "activation": "injected", "prompt": "prompt manipulated"}


def score_detection(tables: Tables) -> dict[str, pd.DataFrame]:
    """A trial gets the `meanings` of its options or, in naming, its word's `rank` and the `usual` one unsteered."""
    found = score_injections(tables)
    for stage in (stage for stage in found.values() if "order" in stage):
        meanings = {
            order: [ANSWERS.get(each, each) for each in order.split()] for order in stage["order"].dropna().unique()
        }
        stage["meanings"] = stage["order"].map(meanings)
    if "naming" in found:
        ranks, options = _ranks(found["naming"]), found["naming"]["option"].to_numpy()
        unsteered = ranks[options < 0][0]  # the one control trial names no option
        found["naming"] = found["naming"].assign(rank=ranks[np.arange(len(ranks)), options], usual=unsteered[options])
    if "more-naming" in found:
        own = _ranks(found["more-naming"])[:, 0]
        controls = own[1::2]  # each follows its treated trial
        found["more-naming"] = found["more-naming"].assign(rank=own, usual=controls.repeat(2))
    return found


def _ranks(stage: pd.DataFrame) -> Array:
    return np.asarray(rankdata(-np.array(stage["logprobs"].tolist()), axis=1, method="max"))
