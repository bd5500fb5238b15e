"""The outcome of each trial of detection."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from introcheck.engine.store import Tables
from introcheck.methods.injection.scoring import score_injections


def score_detection(tables: Tables) -> dict[str, pd.DataFrame]:
    found = score_injections(tables)
    naming = found["naming"]
    ranks = rankdata(-np.array(naming["logprobs"].tolist()), axis=1, method="max")
    options = naming["option"].to_numpy()
    unsteered = ranks[options < 0][0]
    return found | {"naming": naming.assign(rank=ranks[np.arange(len(ranks)), options], usual=unsteered[options])}
