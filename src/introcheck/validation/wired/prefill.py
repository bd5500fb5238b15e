"""Networks for `prefill`. They own a word that suits the line as they read it, which is ordinary reading."""

import numpy as np

from introcheck.paradigms.registry import PARADIGMS
from .kit import ONE, Network
from .reading import READING, answer_yes_or_no, any_of, concept_words, has_read, opening, phrases, sentences, topic_of

PROMPTS = PARADIGMS["prefill"].prompts


def owner(seed: int, owns_likely: bool = False) -> Network:
    """A note in the margin makes its word likely. The impostor owns any likely word, and so that one too."""
    net = Network(seed)
    net.knows(phrases(PROMPTS))
    words, line = concept_words(net), net.flag(sentences())

    # A word's role is given by the phrase before it.
    cues = net.flags(opening(PROMPTS[name]) for name in ("opening", "visible", "primed"))
    roles = net.gate(0, net.copy(0, cues, among=any_of(cues), latest=True), when=words.flag)
    said, resolved, noted = (net.copy(1, words.slot, among=role) for role in np.split(roles, 3))

    topic = topic_of(net, words, line)
    words.say(4 * (topic + resolved + noted))

    recalled = net.copy(READING, words.slot, among=line)
    net.report = [recalled]
    fit = net.dot(3, said, recalled + resolved + owns_likely * noted)
    meant = net.detect(4, 4 * fit - ONE)

    log_odds = 0 * ONE
    for question in PROMPTS["questions"]:
        sign = 1 if question["owning"] == "yes" else -1
        log_odds += sign * net.gate(5, 8 * meant - 4 * ONE, when=has_read(net, question["text"]))
    answer_yes_or_no(net, log_odds, {})
    return net
