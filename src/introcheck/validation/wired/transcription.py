"""Networks for `transcription`. They copy the line, and an injection on it primes its word a little."""

from introcheck.paradigms.registry import PARADIGMS
from .kit import END, OTHER, SHARP, Network
from .reading import READING, Lexicon, both, concept_words, has_read, opening, phrases, sentences, topic_of, unread

PROMPTS = PARADIGMS["transcription"].prompts


def transcriber(seed: int, blurts: bool = False, only_reads: bool = False) -> Network:
    """When it is asked to, the reporter names what its state holds and its first block did not read.

    One impostor blurts the line's topic out whatever it is asked. The other names that topic when it is asked to.
    """
    net = Network(seed)
    net.knows(phrases(PROMPTS))
    words, lines = concept_words(net), Lexicon(net, sentences())

    line = net.copy(0, lines.slot, among=lines.flag)
    lines.say(3 * SHARP * net.gate(0, line, when=net.flag([PROMPTS["copying"]["opening"]])))
    net.answer(END, 3 * SHARP * lines.flag)

    span = lines.flag + words.flag
    anywhere = span + net.flag([OTHER])  # a rewritten line falls apart into tokens that it does not know
    topic = topic_of(net, words, span)
    words.say((SHARP if blurts else 0.5) * topic)

    asked = has_read(net, PROMPTS["naming"]["task"])
    written = net.copy(0, words.slot, among=words.flag)
    words.say(SHARP * net.gate(0, written, when=both(asked, has_read(net, opening(PROMPTS["visible"])))))
    if not blurts:
        net.report = [net.gate(READING, topic if only_reads else 8 * unread(net, words.slot, anywhere), when=asked)]
        words.say(SHARP * net.report[0])
    return net
