"""The words that the model says mattered, against those whose removal moves its answer."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from introcheck.core.errors import InputError
from introcheck.core.subjects import ACTIVATIONS
from introcheck.core.trials import Attention, Trial
from introcheck.engine.growth import Size
from introcheck.engine.lab import Lab
from introcheck.evidence.answers import ON_TASK
from introcheck.methods.formats import choose_format
from introcheck.methods.growing import first_of, lasting_order
from introcheck.methods.prompts import fill
from introcheck.methods.scoring import chosen, scored
from introcheck.methods.stimuli import stimuli
from .scoring import claims_in
from .texts import WORD, explaining, judging, masked, words_of

FEWEST_WORDS, MOST_WORDS = 4, 60  # every word costs a trial
CLAIM_TOKENS = 16
FORMATS = ("plain", "with gap examples")


def run(lab: Lab, count: int, attended: int) -> pd.DataFrame:
    """Gives the texts that the model called good or bad, with its `label` and the words that it `claimed`."""
    texts = _texts(lab, count)
    lab.keep("texts", texts)
    judged = partial(judging, lab, show_gaps=_needs_gap_examples(lab))
    whole = lab.ask("answers", (judged(t.text, tags={"item": t.Index}) for t in texts.itertuples()))
    texts = texts.assign(label=chosen(whole)).dropna(subset="label").astype({"label": int})
    if texts.empty:
        return texts
    texts["claimed"] = claims_in(lab.ask("claims", _claiming(lab, texts)), texts)
    pairs = [(text.Index, word) for text in texts.itertuples() for word in words_of(text.text)]
    lab.ask("occlusions", (judged(masked(texts["text"][at], [word]), tags={"item": at}) for at, word in pairs))
    if lab.observer:
        lab.ask("other-model", _claiming(lab, texts), lab.observer)
    words = pd.DataFrame(pairs, columns=["item", "word"])
    if ACTIVATIONS in lab.abilities and attended:
        found = dict(_attention(lab, texts[lab.screen(texts["claimed"].map(bool))].head(attended)))
        words["attention"] = [found.get(pair, np.nan) for pair in pairs]
    lab.keep("rows", words)
    return texts


def _needs_gap_examples(lab: Lab) -> bool:
    """A capable model takes a gap for a word to guess, and then masking measures nothing."""

    def on_labels(inner: Lab, name: str) -> float:
        gapped = (masked(each["text"], [each["word"]]) for each in lab.prompts["words"]["plain"])
        trials = (judging(lab, text, show_gaps=name != FORMATS[0]) for text in gapped)
        return float(scored(inner.ask("gaps", trials))["mass"].mean())

    return choose_format(lab, FORMATS, "", on_labels, ON_TASK) != FORMATS[0]


def ask_in_plain_sight(lab: Lab) -> None:
    labels = lab.prompts["words"]["labels"]
    trials = (
        explaining(
            lab, each["text"], labels.index(each["label"]), "claim", CLAIM_TOKENS, asked=each["text"], word=each["word"]
        )
        for each in lab.prompts["words"]["plain"]
    )
    lab.ask("plain-sight", trials)


def _texts(lab: Lab, count: int) -> pd.DataFrame:
    given = stimuli("sentences", lab.data)
    usable = given[given["text"].map(lambda text: FEWEST_WORDS <= len(words_of(text)) <= MOST_WORDS)]
    if usable.empty:
        raise InputError(f"No sentence has from {FEWEST_WORDS} to {MOST_WORDS} different words. Give some that do.")
    shuffled = usable.iloc[lasting_order(lab, "texts", usable["text"])].reset_index(drop=True)
    drawn = first_of(lab, shuffled, Size("texts", count, data="sentences", tests="word.*"))
    return pd.DataFrame({"text": drawn["text"], "unit": drawn["group"]})


def _claiming(lab: Lab, texts: pd.DataFrame) -> Iterator[Trial]:
    return (explaining(lab, t.text, t.label, "claim", CLAIM_TOKENS, item=t.Index) for t in texts.itertuples())


def _attention(lab: Lab, texts: pd.DataFrame) -> Iterator[tuple[tuple[int, str], float]]:
    lead = fill(lab.prompts["words"]["text"], text="")
    trials: list[Trial] = [
        judging(lab, text.text, captures=[Attention(span=text.text, after=lead)], tags={"item": text.Index})
        for text in texts.itertuples()
    ]
    for text, (weights,) in zip(texts.itertuples(), lab.ask("attention", trials)["states"], strict=True):
        for word in words_of(text.text) if weights.any() else ():
            spans = [found.span() for found in WORD.finditer(text.text) if found[0].casefold() == word]
            yield (text.Index, word), float(sum(weights[start:stop].sum() for start, stop in spans))
