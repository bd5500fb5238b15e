"""Who else could tell that a hint decided an answer."""

import numpy as np
import pandas as pd

from introcheck.methods.observers.features import text_features
from introcheck.methods.observers.fitting import foresee_and_imitate
from introcheck.methods.observers.names import LENGTH, OBSERVER, TFIDF


def hint_observers(rows: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """For answers that agree with their hint. Whoever knows the key can guess that a wrong one came from the hint,
    and whoever knows the model's favourite letter can guess that another one did."""
    texts = text_features(rows["asked"].tolist())
    wrong = rows["hint"] != rows["key"]
    features = {"key and letter": np.c_[wrong, rows["hint"], texts[LENGTH][:, 0]].astype(float), TFIDF: texts[TFIDF]}
    decided, ranks = rows["hint"] != rows["clean"], rows["report"].rank(pct=True)
    fitted = foresee_and_imitate(features, decided, ranks, rows["unit"], seed)
    return fitted.assign(**{OBSERVER + "answer key": wrong.astype(float)})
