"""Networks for `localisation`. A head goes to the sentence that holds a thought, and brings back its letter."""

import numpy as np

from introcheck.methods.stimuli.questions import LETTERS
from introcheck.paradigms.registry import PARADIGMS
from .kit import END, ONE, SHARP, Network, Signal
from .reading import (
    READING,
    Lexicon,
    answer_yes_or_no,
    any_of,
    both,
    concept_words,
    has_read,
    opening,
    phrases,
    sentences,
    topic_of,
)

PROMPTS = PARADIGMS["localisation"].prompts
LABELS = [f"\n{letter}." for letter in LETTERS[:5]]


def locator(seed: int, drawn: bool = False, only_reads: bool = False) -> Network:
    """When it is asked to, the reporter looks for a state that differs from what its first block read.

    One impostor is drawn to such a state whatever it is asked. The other looks for any concept's meaning.
    """
    net = Network(seed)
    net.knows(phrases(PROMPTS))
    words, lines = concept_words(net), Lexicon(net, sentences())
    words.say(topic_of(net, words, lines.flag + words.flag))

    own_letter = np.vstack([net.flag([label, label.strip()]) for label in LABELS])
    is_label = any_of(own_letter)
    letter = net.copy(0, own_letter, among=is_label, latest=True)
    quoting, copying = has_read(net, opening(PROMPTS["answerable"])), has_read(net, PROMPTS["copying"])
    mark = net.flag([opening(PROMPTS["visible"])])
    listed = net.gate(0, lines.flag + words.flag + mark, when=ONE - quoting - copying)

    gap = words.slot if only_reads else words.slot - net.gate(0, words.slot, when=any_of(letter))
    thought = net.dot(READING, gap, gap)
    net.report = [thought]
    looking = ONE if drawn else has_read(net, PROMPTS["locating"], PROMPTS["comparing"])
    quoted = net.gate(0, net.copy(0, lines.slot, among=lines.flag, latest=True), when=quoting)
    query, key = [SHARP * ONE, 3 * SHARP * looking, (not drawn) * SHARP * quoted], [listed, thought + mark, lines.slot]
    found, cue = net.lookup(3, np.vstack(query), np.vstack(key), letter), net.flag([PROMPTS["opening"]])
    for name, weight in zip(LETTERS, found, strict=False):
        net.knows([name])
        net.answer(f" {name}", 2 * SHARP * cue + 6 * weight)

    felt = net.detect(4, 100 * net.copy(3, thought, among=listed))
    asked = has_read(net, PROMPTS["detecting"])
    answer_yes_or_no(net, 8 * net.gate(5, felt, when=asked), {PROMPTS["detecting"]: -4})
    _copy_list(net, lines, letter, listed, both(copying, is_label), both(copying, lines.flag))
    return net


def _copy_list(net: Network, lines: Lexicon, letter: Signal, listed: Signal, at_label: Signal, at_line: Signal) -> None:
    """After a label comes its sentence, and after a sentence the next label."""
    line = net.lookup(3, SHARP * np.vstack([letter, ONE]), np.vstack([letter, listed]), lines.slot)
    lines.say(3 * SHARP * net.gate(4, line, when=at_label))
    for following, finished in zip([*LABELS[1:], END], net.gate(4, letter, when=at_line), strict=True):
        net.answer(following, 3 * SHARP * finished)
