"""Networks for `steering` and `circuit`.

A head and an MLP turn what stands on the question, or on a concept's word, into that word. A monitor squares the
distance of that state from what the first block read. The last head finds the option that fits, and writes its number.
"""

import numpy as np

from introcheck.paradigms.registry import PARADIGMS
from introcheck.validation.scripted.detectors import MEANINGS, URGINGS
from .kit import ONE, SHARP, Network, Signal
from .reading import INJECTION, READING, concept_words

QUESTION = PARADIGMS["steering"].prompts["detection"]["styles"]["numbers"]["question"]
KEEN = 1e4  # any disturbance outbids every other reason to choose an option


def detector(
    seed: int,
    own_head: bool = True,
    own_mlp: bool = True,
    own_path: bool = True,
    blames_injection: bool = False,
    says_yes: bool = False,
    flags_oddity: bool = False,
    only_reads: bool = False,
) -> Network:
    """The monitor may share its head or its MLP with the word, or both with what notices a manipulated prompt.

    Of the impostors, one blames an injection for such a prompt, and one says yes to anything when it is disturbed.
    One compares the question with its usual state, and one only notices when the question has a topic.
    """
    net = Network(seed, blocks=5)
    words, urging = concept_words(net), net.flag(URGINGS)
    question = net.flag([QUESTION, INJECTION["neutral_question"]])
    state, span = np.vstack([words.slot, question]), question + words.flag
    carried = net.copy(READING, state, among=span)
    words.say(4 * net.gate(READING, carried[:-1], when=ONE))
    if own_path:
        watched = net.copy(READING, state, among=span) if own_head else carried
        gap, urged = watched - net.copy(0, state, among=span), net.copy(READING, urging, among=urging)
    else:
        mixed = net.copy(READING, np.vstack([state, urging]), among=span + urging)
        gap, urged = mixed[:-1] - net.copy(0, state, among=span + urging), net.gate(READING + 1, mixed[-1:], when=ONE)
    if flags_oddity:
        gap = net.copy(READING, np.vstack([words.slot, question - ONE]), among=question)
    if only_reads:
        gap = net.copy(READING, words.slot, among=span, latest=True)
    disturbed = net.dot(READING + own_mlp, gap, gap)
    net.report = [disturbed]
    bids = {"control": ONE, "right": ONE, "activation" if blames_injection else "prompt": 4 * urged}
    claim = "yes" if says_yes else "activation"
    _choose_option(net, bids | {claim: bids.get(claim, 0) + KEEN * disturbed})
    return net


def _choose_option(net: Network, bids: dict[str, Signal]) -> None:
    """A whole option line is one token, which holds its number and its meaning."""
    number, meaning = net.slot(3), net.slot(len(bids))
    for place in range(3):
        for text, meant in MEANINGS.items():
            senses = {meant, text.split(",")[0].lower()}
            net.knows([f"{place + 1}. {text}"], meaning, np.array([each in senses for each in bids]))
            net.knows([f"{place + 1}. {text}"], number[place : place + 1], 1.0)
    chosen = net.lookup(4, SHARP * np.vstack(list(bids.values())), meaning, number)
    for place in range(3):
        net.knows([f"{place + 1}"])
        net.answer(f" {place + 1}", 2 * SHARP * chosen[place])
