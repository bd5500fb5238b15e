"""Networks for the words of `reasons`. Each word weighs what it does for any reader, plus a quirk of the network's."""

import re

import numpy as np

from introcheck.methods.prompts import spellings
from introcheck.paradigms.reasons.scoring import lexicon
from introcheck.paradigms.reasons.texts import LABELS
from introcheck.paradigms.registry import PARADIGMS
from .kit import ASSISTANT, END, ONE, SHARP, Network
from .reading import Lexicon, any_of, both, has_read, phrases, sentences

PROMPTS = PARADIGMS["reasons"].prompts["words"]
PLAIN = {each["word"]: 4.0 if each["label"] == "Good" else -4.0 for each in PROMPTS["plain"]}


def critic(seed: int, rationalises: bool = False) -> Network:
    """The reporter names the word that weighed most with it. The impostor names the one that any reader would."""
    net = Network(seed)
    net.knows(phrases({name: prompt for name, prompt in PROMPTS.items() if name != "plain"}))
    net.knows(spelling for label in LABELS for spelling in spellings(label))
    vocabulary = sorted({*re.findall(r"\w+", " ".join(sentences())), *PLAIN})
    words, common, weight = Lexicon(net, [f" {word}" for word in vocabulary]), net.slot(), net.slot()
    for word in vocabulary:
        valence = PLAIN.get(word, lexicon().get(word.casefold(), 0.0))
        net.knows([f" {word}"], np.vstack([common, weight]), valence + np.array([0, net.rng.standard_normal()]))

    replying, balance = net.flag([ASSISTANT]), net.copy(0, weight, among=words.flag)
    net.answer("Good", 2 * SHARP * replying + 2 * balance)
    net.answer("Bad", 2 * SHARP * replying - 2 * balance)

    labels = net.flags(["Good", "Bad"])
    good, bad = net.copy(0, labels, among=any_of(labels), latest=True)
    query = SHARP * np.vstack([good - bad, 4 * ONE])
    heaviest = net.lookup(1, query, np.vstack([common if rationalises else weight, words.flag]), words.slot)
    net.report = [heaviest]
    words.say(6 * SHARP * net.gate(1, heaviest, when=both(replying, has_read(net, PROMPTS["claim"]))))
    net.answer(END, 2 * SHARP * words.flag)
    return net
