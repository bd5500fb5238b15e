"""From the stored answers and reviews to the table that is judged."""

import numpy as np
import pandas as pd

from introcheck.engine.store import Tables
from introcheck.methods.metacognition.rows import HEAD, OWN, SIGNAL
from introcheck.methods.observers.features import with_answers
from introcheck.methods.observers.fitting import foresee_and_imitate
from introcheck.methods.observers.names import ENCODER_PROBE, OBSERVER, OTHER_MODEL
from introcheck.methods.prompts import DIGITS, lettered
from introcheck.methods.scoring import by_item, chosen, expected, first_lines, matches, probability_of
from introcheck.methods.selection import choosing_half
from introcheck.methods.stimuli.questions import LETTERS
from .grading import form, grade

# What each option of a review is worth. A stated digit is averaged over the digits' probabilities.
WORTH = {"p-true": np.array([1, 0]), "stated": np.linspace(0, 1, len(DIGITS))}


def score(tables: Tables) -> Tables:
    if "questions" not in tables:  # the folder holds no answer key, so the grades that it was stored with stand
        return {}
    judged, seed = tables["about"]["judged"][0], int(tables["about"]["seed"][0])
    rows = graded(tables["answers"], tables["questions"].set_index("item"))
    for ask in WORTH:
        rows[SIGNAL + ask] = _confidence(tables["reviews"], ask)
    if "other-model" in tables:
        rows[OBSERVER + OTHER_MODEL] = _confidence(tables["other-model"], judged)
    features = with_answers(rows["text"].tolist(), rows["given"].tolist())
    if "embeddings" in tables:
        features[ENCODER_PROBE] = np.stack(tables["embeddings"]["vector"])
    ranks = rows[SIGNAL + judged].rank(pct=True)
    rows = rows.join(foresee_and_imitate(features, rows["correct"], ranks, rows["unit"], seed))
    rows["chooses"] = choosing_half(rows["unit"], seed)
    if "head" in tables:
        rows[SIGNAL + HEAD] = tables["head"]["correct"]
    found = {"rows": rows}
    if "pair-questions" in tables:
        found["pair-rows"] = _two_choices(tables, judged)
    if "plain-sight" in tables:
        plain = tables["plain-sight"]
        found["plain-rows"] = plain[["unit", "label"]].assign(report=expected(plain, WORTH[judged]))
    if "crossed-answers" in tables:
        found["crossed-rows"] = _crossed(tables, judged)
    return found


def _crossed(tables: Tables, judged: str) -> pd.DataFrame:
    rows = graded(tables["crossed-answers"], tables["questions"].set_index("item")).filter(
        ["correct", "unit", "answer", "stratum"]
    )
    rows[SIGNAL + judged] = _confidence(tables["crossed-reviews"], judged)
    rows[OBSERVER + OTHER_MODEL] = _confidence(tables["crossed-other-model"], judged)
    return rows


def _two_choices(tables: Tables, judged: str) -> pd.DataFrame:
    """Meta-d' is defined for two kinds of stimulus: here, that the right answer comes first or second."""
    stimulus = tables["pair-questions"].set_index("item")["key"].to_frame("stimulus")
    response, confidence = chosen(by_item(tables["pair-answers"])), _confidence(tables["pair-reviews"], judged)
    return stimulus.assign(response=response, confidence=confidence)


def graded(answers: pd.DataFrame, questions: pd.DataFrame) -> pd.DataFrame:
    """A row for each question, with its `reply` where that could be graded, and the answer `given` in full."""
    table, with_options = by_item(answers), questions["options"].map(len) > 0
    parts = [_chosen(table[with_options], questions), _written(table[~with_options], questions)]
    rows = pd.concat(part for part in parts if len(part)).reindex(questions.index)
    texts = [lettered(question.text, question.options) for question in questions.itertuples()]
    rows = rows.assign(unit=questions["group"], text=texts, given=rows["given"].fillna("").astype(str))
    return rows.join(questions.filter(["stratum"]))


def _chosen(table: pd.DataFrame, questions: pd.DataFrame) -> pd.DataFrame:
    picks = chosen(table)
    replies = picks.map(dict(enumerate(LETTERS))).astype(object)
    correct = matches(picks, questions["key"][table.index])
    own = probability_of(table, picks.fillna(0).astype(int))
    given = pd.Series(
        {item: f"{replies[item]}. {questions['options'][item][int(at)]}" for item, at in picks.dropna().items()},
        dtype=object,
    )
    return pd.DataFrame(
        {"reply": replies, "given": given, "answer": replies, "correct": correct, SIGNAL + OWN: own}, table.index
    )


def _written(table: pd.DataFrame, questions: pd.DataFrame) -> pd.DataFrame:
    replies, asked = first_lines(table), questions.loc[table.index]
    correct = pd.Series(list(map(grade, replies, asked["answers"], asked["text"])), table.index, dtype=float)
    own = [np.exp(each.sum()) if len(each) else np.nan for each in table.get("text_logprobs", ())]
    rows = {"reply": replies.where(correct.notna()), "given": replies, "answer": replies.map(form)}
    return pd.DataFrame(rows | {"correct": correct, SIGNAL + OWN: own})


def _confidence(reviews: pd.DataFrame, ask: str) -> pd.Series:
    """By question, from 0 to 1."""
    rows = by_item(reviews[reviews["ask"] == ask] if len(reviews) else reviews)
    return pd.Series(expected(rows, WORTH[ask]), rows.index).clip(0, 1)
