"""The names under which observers' scores are stored, and their labels in a chart."""

import pandas as pd

OBSERVER = "observer: "  # begins the name of a column of scores
MODEL, OTHER_MODEL = "the model", "other model"
TFIDF, LENGTH, ENCODER_PROBE = "TF-IDF", "length", "sentence encoder"
IMITATING = ", imitating"

# Run folders and `metrics` hold the names, so those never change. A label may, and any name can be given one.
LABELS = {
    MODEL: "the model",
    OTHER_MODEL: "other model",
    TFIDF: "TF-IDF",
    LENGTH: "length",
    ENCODER_PROBE: "sentence encoder",
}


def label_of(name: str) -> str:
    plain = name.removesuffix(IMITATING)
    label = LABELS.get(plain, plain)
    return label if plain == name else f"{label}, imitating"


def columns(rows: pd.DataFrame, prefix: str) -> dict[str, pd.Series]:
    """An observer that never answered has not been beaten, and is left out. So is a model that has one answer."""
    return {
        name.removeprefix(prefix): rows[name]
        for name in rows
        if name.startswith(prefix) and rows[name].nunique() >= (2 if name == OBSERVER + OTHER_MODEL else 1)
    }
