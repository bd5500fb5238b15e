"""Observers of labels, which are numbered from zero."""

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment


def decoded(guesses: pd.Series, labels: pd.Series) -> pd.Series:
    """Under the naming that suits it best, since an observer that is reliably backwards has the information too."""
    both = guesses.notna().to_numpy()
    size = int(max(labels.max(), guesses.max())) + 1
    shares = np.zeros((size, size))
    np.add.at(shares, (guesses[both].astype(int), labels[both].astype(int)), 1)
    # Its own naming wins a tie.
    _, meant = linear_sum_assignment(shares / np.maximum(shares.sum(axis=0), 1) + 1e-9 * np.eye(size), maximize=True)
    return guesses.map(dict(enumerate(meant)))
