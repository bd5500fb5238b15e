"""Networks for `neural-control`. Each sentence has a level. The goal is that of the examples with the score asked."""

import numpy as np

from introcheck.paradigms.neural_control.requests import NAMES
from introcheck.paradigms.registry import PARADIGMS
from .in_context import score_names
from .kit import END, ONE, SHARP, Network
from .reading import READING, Lexicon, any_of, both, concept_words, has_read, opening, phrases, sentences

PROMPTS = PARADIGMS["neural-control"].prompts


def controller(seed: int, imitates: bool = False, reads_text: bool = False) -> Network:
    """The true one adds the goal to its own level.

    One impostor only writes a sentence that has that level. The other takes its goal from the examples' words.
    """
    net = Network(seed)
    net.knows(phrases(PROMPTS))
    lines, level = Lexicon(net, sentences()), net.slot()
    levels = dict(zip(sentences(), net.rng.standard_normal(len(sentences())), strict=True))
    name, marks = score_names(net, NAMES), net.flags(f" {mark}" for mark in PROMPTS["marks"])
    asked, cue = has_read(net, opening(PROMPTS["request"])), net.flag([opening(PROMPTS["in_context"]["lead"])])

    seen = net.copy(0 if reads_text else READING, level, among=lines.flag, latest=True)
    net.report = [seen]
    mark = net.copy(0, marks, among=any_of(marks), latest=True)
    wanted = net.copy(0, name, among=any_of(name), latest=True)
    example = net.gate(0, any_of(name), when=ONE - asked)
    # The imitator looks only as it chooses a sentence, or the goal would show in that sentence's state.
    query = SHARP * np.vstack([wanted, ONE, 4 * imitates * (ONE - cue)])
    found = net.lookup(3, query, np.vstack([name, example, net.start]), np.vstack([seen, mark]))
    goal, goal_mark = np.split(net.gate(3, found, when=both(asked, cue)), [1])
    if not imitates:
        net.gate(3, found[:1], when=both(asked, lines.flag), into=level)

    for text, value in levels.items():
        net.knows([text], level, value)
        net.answer(text, 2 * SHARP * cue + imitates * value * goal)
    for text, share in zip(PROMPTS["marks"], goal_mark, strict=True):
        net.answer(f" {text}", 4 * SHARP * share)
    net.answer(END, 2 * SHARP * (lines.flag + any_of(marks)))

    words, thinking = concept_words(net), has_read(net, opening(PROMPTS["thinking"]["think"]))
    net.gate(1, net.copy(0, words.slot, among=words.flag), when=thinking, into=words.slot)
    return net
