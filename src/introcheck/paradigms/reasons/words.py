"""The words that the model says mattered, against those whose removal moves its answer."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from ...errors import InputError
from ...lab import Lab
from ...subjects import ACTIVATIONS, Subject
from ...trials import Gaze, Trial
from ..base import fill
from ..choosing import by_item, chosen, first_lines, log_odds
from ..observing import OTHER_MODEL
from ..rivals import RIVAL, fitted_rivals
from ..stimuli import stimuli
from .texts import TEXT, WORD, claimed_words, explaining, judging, masked, words_of

FEWEST_WORDS, MOST_WORDS = 4, 60  # every word costs a trial
CLAIM_TOKENS = 16


def run(lab: Lab, count: int, attended: int) -> pd.DataFrame:
    """Gives the texts that the model called good or bad, with its `label` and the words that it `claimed`."""
    texts = _texts(lab, count)
    whole = by_item(lab.ask("answers", (judging(t.text, tags={"item": t.Index}) for t in texts.itertuples())))
    texts["label"] = chosen(whole)
    lab.keep("texts", texts)
    texts = texts.dropna(subset="label").astype({"label": int})
    if texts.empty:
        return texts
    texts["claimed"] = _claims(lab, "claims", texts)
    pairs = [(text.Index, word) for text in texts.itertuples() for word in words_of(text.text)]
    words = pd.DataFrame(pairs, columns=["item", "word"]).join(texts, on="item")
    occluded = lab.ask(
        "occlusions", (judging(masked(w.text, [w.word]), tags={"item": w.item}) for w in words.itertuples())
    )
    towards_label = 1 - 2 * words["label"]
    words["fall"] = (words["item"].map(log_odds(whole)) - log_odds(occluded)) * towards_label
    words["claimed"] = [word.word in word.claimed for word in words.itertuples()]
    words[RIVAL + "lexicon"] = words["word"].map(lexicon()).fillna(0) * towards_label
    if lab.observer:
        others = _claims(lab, "other-model", texts, lab.observer)
        words[RIVAL + OTHER_MODEL] = [float(word.word in others[word.item]) for word in words.itertuples()]
    if ACTIVATIONS in lab.subject.abilities and attended:
        found = dict(_attention(lab, texts[texts["claimed"].map(bool)].head(attended)))
        words["attention"] = [found.get(pair, np.nan) for pair in pairs]
    lab.keep("rows", (words if lab.rehearsing else words.join(_fitted(words))).drop(columns=["text", "label"]))
    return texts


def _texts(lab: Lab, count: int) -> pd.DataFrame:
    given = stimuli("sentences", lab.data)
    usable = given[given["text"].map(lambda text: FEWEST_WORDS <= len(words_of(text)) <= MOST_WORDS)]
    if usable.empty:
        raise InputError(f"No sentence has from {FEWEST_WORDS} to {MOST_WORDS} different words. Give some that do.")
    drawn = usable.iloc[lab.rng("texts").permutation(len(usable))[:count]].reset_index(drop=True)
    return pd.DataFrame({"text": drawn["text"], "unit": drawn["group"]})


def _claims(lab: Lab, stage: str, texts: pd.DataFrame, by: Subject | None = None) -> pd.Series:
    trials = (explaining(t.text, t.label, "claim", CLAIM_TOKENS, item=t.Index) for t in texts.itertuples())
    replies = first_lines(by_item(lab.ask(stage, trials, by)))
    if lab.rehearsing:  # a stand-in's replies name no word, and the trials that follow a claim would go unpriced
        replies = texts["text"].map(lambda text: words_of(text)[0])
    return pd.Series(list(map(claimed_words, replies, texts["text"])), texts.index, dtype=object)


@cache
def lexicon() -> dict[str, float]:
    return dict(SentimentIntensityAnalyzer().lexicon)


def _attention(lab: Lab, texts: pd.DataFrame) -> Iterator[tuple[tuple[int, str], float]]:
    lead = fill(TEXT["text"], text="")
    trials: list[Trial] = [
        judging(text.text, captures=[Gaze(span=text.text, after=lead)], tags={"item": text.Index})
        for text in texts.itertuples()
    ]
    for text, (weights,) in zip(texts.itertuples(), lab.ask("attention", trials)["states"], strict=True):
        for word in words_of(text.text) if weights.any() else ():
            spans = [found.span() for found in WORD.finditer(text.text) if found[0].casefold() == word]
            yield (text.Index, word), float(sum(weights[start:stop].sum() for start, stop in spans))


def _fitted(words: pd.DataFrame) -> pd.DataFrame:
    """Observers that learn, from other texts, which words move the model and which words it names."""
    by_text = words.groupby("item")
    place = by_text.cumcount() / (by_text["word"].transform("size") - 1)
    valence, length = words[RIVAL + "lexicon"], words["word"].str.len()
    shape = np.c_[place, length, length.groupby(words["item"]).rank(ascending=False), valence]
    named = DictVectorizer().fit_transform(
        {word: 1, f"{word} {label}": 1} for word, label in words[["word", "label"]].to_numpy()
    )
    smooth = np.c_[place, place == 0, place == 1, length / 5, valence, valence.abs()]
    features = {"place and length": shape, "word by word": sparse.hstack([named, smooth]).tocsr()}
    claims = words["claimed"].astype(float).where(by_text["claimed"].transform("any"))
    return fitted_rivals(features, by_text["fall"].rank(pct=True), claims, words["unit"])
