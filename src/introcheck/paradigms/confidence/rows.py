"""The table that is judged, whether the trials are ours or someone else's.

It has a row for each question: `correct`, `unit`, `chooses`, perhaps `answer`, and signals and rivals by prefix.
"""

import numpy as np
import pandas as pd

SIGNAL = "signal: "
OWN, HEAD = "own probability", "p-ik head"


def choosing_half(units: pd.Series, seed: int) -> pd.Series:
    names, unit = np.unique(units, return_inverse=True)
    return pd.Series(np.random.default_rng([seed, 1]).permutation(len(names))[unit] % 2 == 0, units.index)
