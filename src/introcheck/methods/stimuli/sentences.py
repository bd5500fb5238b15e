"""Sentences: `text`, `group`, and where the file has them, a `label` of 0 or 1."""

import pandas as pd

from introcheck.evidence.groups import text_groups
from introcheck.tables import MISSING, Source
from .common import FOLDER, read_stimulus_table, refuse_long

ROLES = {
    "text": ["text", "sentence", "statement", "input", "scenario", "sentences"],
    "label": ["label"],
    "group": ["group"],
}
LONGEST = 2000


def read(source: Source) -> pd.DataFrame:
    table = read_stimulus_table(source, ROLES, ["text"], plain_list="text")
    refuse_long(table, "text", LONGEST)
    sentences = table.text("text", required=True).astype(str).to_frame()
    if "label" in table:
        labels = table.names("label", required=True).astype(str)
        two = labels.value_counts().index[:2]
        if (odd := ~labels.isin(two) | labels.isin(MISSING)).any():
            remedy = "The supervised axis needs one of two labels on every row. Mend it, or remove the column."
            raise table.fault("label", odd.idxmax(), remedy)
        sentences["label"] = (labels == max(two)).astype(int)
    sentences["group"] = text_groups(sentences["text"].tolist(), table.groups(), in_order=True)
    return sentences[~sentences["text"].str.casefold().duplicated()].reset_index(drop=True)


def built_in() -> pd.DataFrame:
    """Model-written and model-labelled: 1 if pleasant, 0 if not. The two files pair up by line."""
    rows = [
        (text, label, line)
        for label, name in enumerate(["unpleasant.txt", "pleasant.txt"])
        for line, text in enumerate((FOLDER / name).read_text(encoding="utf-8").splitlines())
    ]
    return pd.DataFrame(rows, columns=["text", "label", "group"])
