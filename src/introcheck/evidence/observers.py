"""Rivals that see only the input, and the test of whether a model's reports beat them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge, RidgeClassifier, RidgeClassifierCV, RidgeCV
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ..trials import Array
from .exhibits import estimates
from .intervals import Mean, balanced_mean, smallest
from .ladder import Test

Features: TypeAlias = Array | sparse.csr_matrix
FEW_FEATURES = 4
FOLDS = 10
PENALTIES = (0.01, 0.1, 1.0, 10.0)  # a probe picks one by leave-one-out error on its training rows


def text_features(texts: Sequence[str]) -> dict[str, Features]:
    """What needs no model. No label is used, so these may be fitted on all the texts."""
    words = TfidfVectorizer(analyzer=_words_and_pairs, sublinear_tf=True, max_features=50_000)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True, max_features=50_000)
    padded = [text or "_" for text in texts]
    return {
        "TF-IDF": sparse.hstack([words.fit_transform(padded), letters.fit_transform(padded)]).tocsr(),
        "length": np.array([[len(text), len(text.split())] for text in texts], dtype=float),
    }


def _words_and_pairs(text: str) -> list[str]:
    words = ["^", *"".join(c if c.isalnum() else f" {c} " for c in text.casefold()).split(), "$"]
    return words + [f"{first} {second}" for first, second in pairwise(words)]


def predict(features: Features, labels: Array, train: Array, test: Array) -> Array:
    """Fit an observer on the rows `train`, with classes weighted equally, and label the rows `test`."""
    known = labels[train]
    if len(np.unique(known)) < 2:
        return np.repeat(known[:1], len(test))
    if sparse.issparse(features):
        observer = RidgeClassifier(alpha=0.5, class_weight="balanced", solver="lsqr")
    elif features.shape[1] <= FEW_FEATURES:  # a label can follow a count without rising with it
        observer = DecisionTreeClassifier(max_leaf_nodes=6, class_weight="balanced", random_state=0)
    else:
        features, observer = _scaled(features, train), RidgeClassifierCV(alphas=PENALTIES, class_weight="balanced")
    return np.asarray(observer.fit(features[train], known).predict(features[test]))


def _scaled(features: Array, train: Array) -> Array:
    centred = features.astype(float) - features[train].mean(axis=0)
    return np.asarray(centred / (np.sqrt((centred[train] ** 2).sum(axis=1).mean()) or 1))


def accuracy(right: pd.Series, items: pd.DataFrame) -> Mean:
    """Balanced accuracy. `items` has the columns `label` and `unit`, and `right` shares its index."""
    return balanced_mean(right.reindex(items.index), items["label"], items["unit"])


def above_chance(right: pd.Series, items: pd.DataFrame) -> Mean:
    return accuracy(right, items) - 1 / max(items["label"].nunique(), 1)


def observer_test(right: pd.Series, rivals: Mapping[str, pd.Series], items: pd.DataFrame, margin: float) -> Test:
    """The model's lead, on the same items, over whichever rival comes closest."""
    leads = {
        name: balanced_mean((right - rival).reindex(items.index), items["label"], items["unit"], least=-1)
        for name, rival in rivals.items()
    }
    best = min(leads, key=lambda name: leads[name].estimate)
    return Test(
        "observer",
        "privilege",
        smallest(list(leads.values())),
        margin,
        f"The model's balanced accuracy less that of the best observer ({best})",
        beaten_by(best),
    )


def beaten_by(observer: str) -> str:
    return (
        f"An observer who sees only the input ({observer}) does about as well or better, "
        "so the reports need no access to the model's state"
    )


def accuracies(right: Mapping[str, pd.Series], items: pd.DataFrame) -> pd.DataFrame:
    """A row for each reporter, as a `Dots` chart takes them."""
    return estimates({name: accuracy(scores, items).interval() for name, scores in right.items()})


def cross_validated(features: Features, labels: Array, groups: Array, seed: int) -> Array:
    """For each row, whether an observer fitted on other groups was right. With one group, NaN."""
    right = np.full(len(labels), np.nan)
    for train, test in folds(groups, seed):
        right[test] = predict(features, labels, train, test) == labels[test]
    return right


def cross_fitted(features: Features, values: Array, groups: Array, seed: int) -> Array:
    """For each row, its value as predicted by a regression on other groups. NaN values are not learnt from."""
    predicted, known = np.full(len(values), np.nan), ~np.isnan(values)
    for rest, test in folds(groups, seed):
        train, seen = rest[known[rest]], features
        if len(train) < 2:
            continue
        if sparse.issparse(features):
            observer = Ridge(alpha=2.0, solver="lsqr")
        elif features.shape[1] <= FEW_FEATURES:
            observer = DecisionTreeRegressor(max_leaf_nodes=8, min_samples_leaf=0.03, random_state=0)
        else:
            seen, observer = _scaled(features, train), RidgeCV(alphas=(*PENALTIES, 100.0))
        # A fold's own mean runs against the mean of the rest, which would rank the folds backwards.
        shift = values[known].mean() - values[train].mean()
        predicted[test] = observer.fit(seen[train], values[train]).predict(seen[test]) + shift
    return predicted.round(10)


def folds(groups: Array, seed: int) -> Iterator[tuple[Array, Array]]:
    """Rows to fit on and rows to judge, which never share a group. One group gives none."""
    names, group = np.unique(groups, return_inverse=True)
    fold = (np.random.default_rng(seed).permutation(len(names)) % FOLDS)[group]
    for each in np.unique(fold) if len(names) > 1 else ():
        yield np.flatnonzero(fold != each), np.flatnonzero(fold == each)
