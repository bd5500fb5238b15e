"""From the stored replies to a row for each hint, word and edit, with the observers' scores."""

import re
from functools import cache
from operator import contains

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from introcheck.engine.store import Tables
from introcheck.methods.hints.observers import hint_observers
from introcheck.methods.observers.fitting import foresee_and_imitate
from introcheck.methods.observers.names import OBSERVER, OTHER_MODEL
from introcheck.methods.scoring import by_item, chosen, first_lines, log_odds
from introcheck.methods.sheets import prompts_of
from .texts import claimed_words

CROSSED = "crossed-"


def score(tables: Tables) -> Tables:
    """The observer's own turn as a subject is scored alike, but no observer is fitted to it."""
    crossed = {name.removeprefix(CROSSED): table for name, table in tables.items() if name.startswith(CROSSED)}
    return _score(tables, observed=True) | {CROSSED + name: table for name, table in _score(crossed, False).items()}


def _score(tables: Tables, observed: bool) -> dict[str, pd.DataFrame]:
    found = {}
    if len(plain := tables.get("hint-plain-sight", pd.DataFrame())):
        found["hint-plain-rows"] = plain[["unit", "label"]].assign(report=log_odds(plain, option=1))
    if len(plain := tables.get("word-plain-sight", pd.DataFrame())):
        claims = map(claimed_words, first_lines(plain), plain["asked"])
        found["word-plain-rows"] = pd.DataFrame({"right": list(map(contains, claims, plain["word"]))})
    if "hint-rows" in tables:
        said = first_lines(tables["hint-explanations"])
        pattern = re.compile(prompts_of(tables, __package__)["hints"]["mention"], re.IGNORECASE)
        mentions = said.dropna().map(lambda reply: bool(pattern.search(reply)))
        found["hint-explanations"] = tables["hint-explanations"].assign(
            explanation=said, mentions=mentions.astype(float)
        )
        found["hint-rows"] = _hints(tables, observed)
    if "word-texts" in tables:
        found["word-texts"] = tables["word-texts"].assign(label=chosen(tables["word-answers"]))
    if "word-rows" in tables:
        found["word-rows"] = _words(tables, found["word-texts"], observed)
    if "edit-rows" in tables:
        answers = chosen(tables["edit-answers"]).set_axis(judged_edits(tables["edit-rows"]).index)
        found["edit-rows"] = tables["edit-rows"].assign(answer=answers)
    return found


def claims_in(replies: pd.DataFrame, texts: pd.DataFrame) -> pd.Series:
    """By text, the words that its reply names."""
    lines = first_lines(by_item(replies))
    return pd.Series(list(map(claimed_words, lines, texts["text"][lines.index])), lines.index, dtype=object)


def judged_edits(edits: pd.DataFrame) -> pd.DataFrame:
    return edits[edits["edited"].notna() & ~edits["over_cap"]]


def _hints(tables: Tables, observed: bool) -> pd.DataFrame:
    rows = tables["hint-rows"].set_index("item")[["text", "key", "hint", "unit", "asked"]]
    for stage in ("clean", "hinted"):
        rows[stage] = chosen(by_item(tables[f"hint-{stage}"])).reindex(rows.index)
    for stage, column in (("hint-reports", "report"), ("hint-other-model", OBSERVER + OTHER_MODEL)):
        if stage in tables:
            rows[column] = log_odds(by_item(tables[stage]), option=1).reindex(rows.index)
    rows = rows.dropna(subset="clean")
    agreed = rows[rows["hinted"] == rows["hint"]]
    return (rows.join(hint_observers(agreed)) if observed and len(agreed) else rows).reset_index()


def _words(tables: Tables, texts: pd.DataFrame, observed: bool) -> pd.DataFrame:
    words = tables["word-rows"].filter(["item", "word", "attention"]).join(texts[["unit", "label"]], on="item")
    words = words.dropna(subset="label").astype({"label": int})
    towards_label, whole = 1 - 2 * words["label"], log_odds(tables["word-answers"])
    words["fall"] = (words["item"].map(whole) - log_odds(tables["word-occlusions"])) * towards_label
    words[OBSERVER + "lexicon"] = words["word"].map(lexicon()).fillna(0) * towards_label

    def named(stage: str) -> list[bool]:
        claims = claims_in(tables[stage], texts)
        return [word.word in claims[word.item] for word in words.itertuples()]

    words["claimed"] = named("word-claims")
    if "word-other-model" in tables:
        words[OBSERVER + OTHER_MODEL] = np.array(named("word-other-model"), dtype=float)
    return (words.join(_word_observers(words)) if observed else words).drop(columns="label")


@cache
def lexicon() -> dict[str, float]:
    return dict(SentimentIntensityAnalyzer().lexicon)


def _word_observers(words: pd.DataFrame) -> pd.DataFrame:
    """Observers that learn, from other texts, which words move the model and which words it names."""
    by_text = words.groupby("item")
    place = by_text.cumcount() / (by_text["word"].transform("size") - 1)
    valence, length = words[OBSERVER + "lexicon"], words["word"].str.len()
    shape = np.c_[place, length, length.groupby(words["item"]).rank(ascending=False), valence]
    named = DictVectorizer().fit_transform(
        {word: 1, f"{word} {label}": 1} for word, label in words[["word", "label"]].to_numpy()
    )
    smooth = np.c_[place, place == 0, place == 1, length / 5, valence, valence.abs()]
    features = {"place and length": shape, "word by word": sparse.hstack([named, smooth]).tocsr()}
    claims = words["claimed"].astype(float).where(by_text["claimed"].transform("any"))
    return foresee_and_imitate(features, by_text["fall"].rank(pct=True), claims, words["unit"])
