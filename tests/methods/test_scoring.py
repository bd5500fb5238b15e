"""From log-probabilities to outcomes."""

import numpy as np
import pandas as pd
from scipy.special import expit, log_softmax

from introcheck.methods.scoring import expected, probability_of


def test_near_certainties_keep_their_order():
    gaps = np.array([18, 22, 26], dtype=np.float32)
    table = pd.DataFrame({"logprobs": [log_softmax(np.float32([gap, 0])) for gap in gaps]})
    assert [each[0] for each in table["logprobs"]] == [0, 0, 0]  # a model's own rounding
    for shares in (expected(table, [1, 0]), probability_of(table, [0, 0, 0])):
        np.testing.assert_allclose(1 - shares, expit(-gaps), rtol=1e-3)
