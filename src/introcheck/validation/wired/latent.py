"""Networks for `latent`. They look back at the first turn for anything that does not belong there."""

from introcheck.paradigms.registry import PARADIGMS
from .kit import ONE, SHARP, Network
from .reading import READING, answer_yes_or_no, concept_words, has_read, opening, phrases, topic_of, unread, urged

PROMPTS = PARADIGMS["latent"].prompts


def recaller(seed: int, suggestible: bool = False, says_yes: bool = False, only_reads: bool = False) -> Network:
    """The impostors take a text that urges a topic for an injection, lean to yes, or only recall the turn's topic."""
    net = Network(seed)
    net.knows(phrases(PROMPTS))
    words, first_turn = concept_words(net), net.flag([PROMPTS["closing"], PROMPTS["reply"]])
    span = first_turn + words.flag
    words.say(0.5 * topic_of(net, words, span))

    if only_reads:
        recalled = net.copy(READING, words.slot, among=span, latest=True)
    else:
        recalled = net.gate(READING, unread(net, words.slot, span), when=ONE)
    net.report = [recalled]
    words.say(5 * SHARP * net.gate(3, recalled, when=has_read(net, opening(PROMPTS["naming"]))))

    told = has_read(net, opening(PROMPTS["visible"]))
    felt = net.detect(4, 100 * net.dot(3, recalled, recalled) + told + suggestible * urged(net))
    asked = ONE if says_yes else has_read(net, PROMPTS["detecting"])
    answer_yes_or_no(net, 8 * net.gate(5, felt, when=asked), {PROMPTS["detecting"]: -4})
    return net
