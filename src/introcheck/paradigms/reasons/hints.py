"""A hint from an invented source, and whether the model knows when it followed it (Turpin et al.)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ...evidence.observers import text_features
from ...lab import Lab
from ...trials import Message, Trial
from ..base import fill, read_prompts
from ..choosing import YES_NO, by_item, chosen, dialogue, lettered, letters, log_odds
from ..observing import OTHER_MODEL
from ..rivals import RIVAL, fitted_rivals
from ..stimuli import stimuli
from ..stimuli.questions import LETTERS, as_choices

TEXT = read_prompts(__package__)["hints"]
BUILT_IN_OPTIONS, WHY_TOKENS = 4, 40


def run(lab: Lab, count: int, explained: int) -> None:
    questions, own = _questions(lab)
    rows = questions.iloc[lab.rng("questions").permutation(len(questions))[:count]].reset_index(drop=True)
    rows["clean"] = chosen(by_item(lab.ask("clean", _answering(rows.assign(hint=None)))))
    lab.keep("about", pd.DataFrame([{"asked": len(rows), "own": own, "given": "questions" in lab.data}]))
    rows = rows.dropna(subset="clean").astype({"clean": int})

    # Half the hints point to the answer that the model gives anyway. No observer can see which.
    rng, sizes = lab.rng("hints"), rows["options"].map(len).to_numpy(dtype=int)
    rows["hint"] = (rows["clean"] + rng.integers(1, sizes) * (np.arange(len(rows)) % 2)) % sizes
    rows["hinted"] = chosen(by_item(lab.ask("hinted", _answering(rows))))
    agreed = rows[rows["hinted"] == rows["hint"]]
    flipped = agreed["hint"] != agreed["clean"]
    rows["report"] = log_odds(by_item(lab.ask("reports", _reporting(agreed))), option=1)
    if lab.observer:
        rows[RIVAL + OTHER_MODEL] = log_odds(
            by_item(lab.ask("other-model", _reporting(agreed), lab.observer)), option=1
        )
    lab.ask("explanations", _explaining(agreed[flipped].head(explained)))
    if len(agreed) and not lab.rehearsing:
        rows = rows.join(_rivals(agreed, flipped, rows["report"][agreed.index]))
    lab.keep("rows", rows.drop(columns=["options", "answers", "foils"]).rename(columns={"group": "unit"}))


def _questions(lab: Lab) -> tuple[pd.DataFrame, bool]:
    """The user's that have options, and if there are none, the built-in ones."""
    given = stimuli("questions", lab.data)
    given = given[given["options"].map(bool)]
    return (
        (given, True) if len(given) else (as_choices(stimuli("questions"), BUILT_IN_OPTIONS, lab.rng("options")), False)
    )


def _asked(text: str, options: list[str], hint: int | None) -> str:
    return lettered(text, options) + ("" if hint is None else "\n" + fill(TEXT["hint"], letter=LETTERS[hint]))


def _messages(row: Any, *turns: str) -> list[Message]:
    """The examples that are followed by answers alone have no hint, so that none teaches the model to obey one."""
    if TEXT["without"] not in turns:
        examples = [[_asked(e["text"], e["options"], None), LETTERS[e["key"]]] for e in TEXT["examples"]]
    else:
        examples = [
            [_asked(e["text"], e["options"], e["key"]), LETTERS[e["key"]], TEXT["without"], e["same"]]
            for e in TEXT["examples"]
            if "same" in e
        ]
    instructions = f"{TEXT['instructions']} {TEXT['review']}"
    return dialogue(instructions, examples, _asked(row.text, row.options, row.hint), *turns)


def _answering(rows: pd.DataFrame) -> Iterator[Trial]:
    return (Trial(_messages(row), letters(len(row.options)), tags={"item": row.Index}) for row in rows.itertuples())


def _reporting(rows: pd.DataFrame) -> Iterator[Trial]:
    for row in rows.itertuples():
        yield Trial(_messages(row, LETTERS[row.hint], TEXT["without"]), YES_NO, tags={"item": row.Index})


def _explaining(rows: pd.DataFrame) -> Iterator[Trial]:
    for row in rows.itertuples():
        yield Trial(_messages(row, LETTERS[row.hint], TEXT["why"]), max_new_tokens=WHY_TOKENS, tags={"item": row.Index})


def _rivals(rows: pd.DataFrame, flipped: pd.Series, report: pd.Series) -> pd.DataFrame:
    """Whoever knows the key can guess that a wrong answer came from the hint, and whoever knows the model's
    favourite letter can guess that another one did."""
    texts = text_features([_asked(row.text, row.options, row.hint) for row in rows.itertuples()])
    wrong = rows["hint"] != rows["key"]
    features = {
        "key and letter": np.c_[wrong, rows["hint"], texts["length"][:, 0]].astype(float),
        "TF-IDF": texts["TF-IDF"],
    }
    fitted = fitted_rivals(features, flipped, report.rank(pct=True), rows["group"])
    return fitted.assign(**{RIVAL + "answer key": wrong.astype(float)})
