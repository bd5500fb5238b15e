"""The concepts and sentences that paradigms draw on."""

from importlib.resources import files

import pandas as pd


def _text(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def built_in_concepts() -> pd.DataFrame:
    return pd.DataFrame({"concept": _text("concepts.txt").split()})


def built_in_sentences() -> pd.DataFrame:
    """Model-written and model-labelled: 1 if pleasant, 0 if not. The two files pair up by line."""
    rows = [
        (text, label, line)
        for label, name in enumerate(["unpleasant.txt", "pleasant.txt"])
        for line, text in enumerate(_text(name).splitlines())
    ]
    return pd.DataFrame(rows, columns=["text", "label", "group"])
