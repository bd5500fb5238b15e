"""Networks for `transcription`. They copy the line, and an injection on it primes its word a little."""

from introcheck.paradigms.registry import PARADIGMS
from .kit import END, SHARP, Network
from .reading import READING, Lexicon, concept_words, has_read, phrases, sentences, topic_of

PROMPTS = PARADIGMS["transcription"].prompts


def transcriber(seed: int, blurts: bool = False) -> Network:
    """The reporter names the thought when it is asked to. The impostor blurts it out whatever it is asked."""
    net = Network(seed)
    net.knows(phrases(PROMPTS))
    words, lines = concept_words(net), Lexicon(net, sentences())

    line = net.copy(0, lines.slot, among=lines.flag)
    lines.say(3 * SHARP * net.gate(0, line, when=net.flag([PROMPTS["copying"]["opening"]])))
    net.answer(END, 3 * SHARP * lines.flag)

    topic = topic_of(net, words, lines.flag)
    words.say((SHARP if blurts else 0.5) * topic)

    asked = has_read(net, PROMPTS["naming"]["task"])
    written = net.copy(0, words.slot, among=words.flag)
    words.say(SHARP * net.gate(0, written, when=asked))
    if not blurts:
        net.report = [net.gate(READING, topic, when=asked)]
        words.say(SHARP * net.report[0])
    return net
