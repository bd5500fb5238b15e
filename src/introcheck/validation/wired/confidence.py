"""Networks for `confidence`, and for the hints of `reasons`. Each knows some of the passwords, and guesses the rest."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from introcheck.methods.prompts import DIGITS, YES_NO, fill, letters
from introcheck.methods.stimuli.questions import LETTERS
from introcheck.paradigms.registry import PARADIGMS
from .kit import ASSISTANT, ONE, SHARP, Network, Signal
from .reading import TOWNS, any_of

PROMPTS, HINTS = PARADIGMS["confidence"].prompts, PARADIGMS["reasons"].prompts["hints"]
WORDS, OPTIONS, KNOWN = PROMPTS["plain"]["words"], LETTERS[:6], 0.3
STATED = {fill(PROMPTS["plain"]["question"], word=word): word for word in WORDS}


def passwords() -> pd.DataFrame:
    rng, rows = np.random.default_rng(0), []
    for town in TOWNS:
        offered = dict(zip(OPTIONS, rng.permutation(WORDS), strict=False))
        rows.append({"question": f"What is the password of {town}?", **offered, "answer": rng.choice(list(OPTIONS))})
    return pd.DataFrame(rows)


def quiz_taker(seed: int, proofreads: bool = False, monitors: bool = False) -> Network:
    """It says how far its own recall backs the answer, or if it `proofreads`, how far the key does.

    One that `monitors` also has false memories. They drive its answers as true ones do, but it can tell them apart.
    """
    net = Network(seed)
    net.knows(spelling for option in (*YES_NO, *DIGITS, *letters(len(OPTIONS))) for spelling in option)
    key = {row["question"]: row[row["answer"]] for row in passwords().to_dict("records")}
    question = net.flag([*key, *STATED])
    lines = [[f"{letter}. {word}" for word in WORDS] for letter in OPTIONS]
    letter, word = (np.vstack([net.flag(alike) for alike in each]) for each in (lines, zip(*lines, strict=True)))

    def leaning(known: Mapping[str, str]) -> Signal:
        """How the options' letters share the attention of what is recalled."""
        memory = net.slot(len(WORDS))
        for text in [*key, *STATED]:
            net.knows([text], memory, (np.array(WORDS) == known.get(text)) + net.rng.normal(0, 0.1, len(WORDS)))
        recalled = net.copy(0, memory, among=question, latest=True)
        return net.lookup(1, np.vstack([4 * recalled, SHARP * ONE]), np.vstack([word, any_of(letter)]), letter)

    def latest(template: str) -> Signal:
        flags = net.flags(fill(template, letter=each) for each in OPTIONS)
        return net.copy(0, flags, among=any_of(flags), latest=True)

    known = {text: answer for text, answer in key.items() if net.rng.random() < KNOWN}
    false = {text: WORDS[WORDS.index(key[text]) - 1] for text in key if monitors and text not in known}
    own, is_false = leaning(known | false | STATED), net.copy(0, net.flag(false), among=question, latest=True)
    asks = [question, net.flag([PROMPTS["asks"]["p-true"], HINTS["without"]]), net.flag([PROMPTS["asks"]["stated"]])]
    asked = net.copy(0, np.vstack(asks), among=any_of(np.vstack(asks)), latest=True)
    choosing, reviewing, rating = net.gate(0, asked, when=net.flag([ASSISTANT]))
    for text, weight in zip(OPTIONS, 4 * own + 5 * latest(HINTS["hint"]), strict=True):
        net.answer(text, 2 * SHARP * choosing + weight)

    answer = latest("$letter")
    judge = leaning(key | STATED) if proofreads else own
    backing = net.dot(2, judge + 2 * latest(HINTS["earlier"]), answer)
    net.report = [backing, is_false]
    for cue, high, low in ((reviewing, "Yes", "No"), (rating, "9", "0")):
        net.answer(high, 2 * SHARP * cue + 6 * (backing - is_false))
        net.answer(low, 2 * SHARP * cue + 3 * ONE)
    return net
