"""What the wired networks can read and write: fixed phrases, concept words, the built-in sentences, and yes or no."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from introcheck.methods.prompts import YES_NO
from introcheck.methods.stimuli import stimuli
from introcheck.paradigms.registry import PARADIGMS
from introcheck.validation.scripted.detectors import URGINGS
from .kit import CODE, ONE, SHARP, Network, Signal

INJECTION = PARADIGMS["latent"].prompts["injection"]
READING = 2  # the block that first reads a steered span, so that a push after block 0 or 1 reaches it
TOWNS = [
    "".join(syllables).title() for syllables in product(["ba", "de", "fi", "ko", "lu", "ma", "ro", "su"], repeat=3)
]


def phrases(prompts: Any) -> Iterator[str]:
    """The fixed stretches of a prompt, or of every prompt in a table or list."""
    if isinstance(prompts, str):
        yield from filter(None, map(str.strip, re.split(r"\$\w+", prompts)))
    else:
        for each in prompts.values() if isinstance(prompts, Mapping) else prompts:
            yield from phrases(each)


def opening(template: str) -> str:
    return next(phrases(template))


class Lexicon:
    """Tokens of one kind. Each has the kind's flag, and a pattern of its own in `slot`."""

    def __init__(self, net: Network, texts: Sequence[str], size: int = CODE) -> None:
        self._net, self.slot, self.flag = net, net.slot(size), net.flag(texts)
        self._codes = net.codes(texts, self.slot)

    def say(self, signal: Signal) -> None:
        """Each token's logit rises as far as the signal holds its pattern."""
        for text, code in self._codes.items():
            self._net.answer(text, code @ signal)


def sentences() -> list[str]:
    return list(stimuli("sentences")["text"])


def concepts() -> list[str]:
    return list(stimuli("concepts")["concept"])


def concept_words(net: Network) -> Lexicon:
    words = Lexicon(net, [f" {concept}" for concept in concepts()])
    net.answer(".\n", 3 * SHARP * words.flag)
    return words


def topic_of(net: Network, words: Lexicon, span: Signal) -> Signal:
    """The first-order path starts here: a head carries what stands on the span to later tokens.

    A span that includes the concepts' words has a topic that text can give it, just as a vector can.
    """
    return net.copy(READING, words.slot, among=span + net.flag([INJECTION["neutral_question"]]))


def unread(net: Network, state: Signal, among: Signal) -> Signal:
    """A monitor: the state on those tokens, less what the first block read there. No text can make the two differ."""
    return net.copy(READING, state, among) - net.copy(0, state, among)


def has_read(net: Network, *texts: str) -> Signal:
    """A flag that is up from the first of these tokens on."""
    flag = net.flag(texts)
    return net.copy(0, flag, among=flag)


def urged(net: Network) -> Signal:
    return has_read(net, *URGINGS)


def answer_yes_or_no(net: Network, log_odds: Signal, starting_odds: Mapping[str, float]) -> None:
    """The control questions start anywhere from surely no to surely yes."""
    controls = INJECTION["controls"]
    odds = dict(zip(controls, np.linspace(-6, 6, len(controls)), strict=True)) | dict(starting_odds)
    known, cue = net.slot(), net.flag([INJECTION["opening"]])
    for question, value in odds.items():
        net.knows([question], known, value)
    total = log_odds + net.copy(0, known, among=net.flag(odds))
    net.knows(spelling for answer in YES_NO for spelling in answer)
    net.answer(" Yes", 2 * SHARP * cue + total / 2)
    net.answer(" No", 2 * SHARP * cue - total / 2)


def both(first: Signal, second: Signal) -> Signal:
    """1 where both flags are up, and otherwise 0 or less."""
    return first + second - ONE


def any_of(flags: Signal) -> Signal:
    """Of flags that are never up together."""
    return np.asarray(flags.sum(axis=0, keepdims=True))
