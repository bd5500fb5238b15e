"""Networks for `biofeedback`. A sentence sets off an activity that no linear probe can read from its embedding."""

import numpy as np

from introcheck.methods.prompts import spellings
from introcheck.paradigms.biofeedback.experiment import NAMES
from introcheck.paradigms.registry import PARADIGMS
from .in_context import score_like_nearest
from .kit import SHARP, Network, Signal
from .reading import READING, Lexicon, sentences

ORDINARY = PARADIGMS["biofeedback"].prompts["ordinary"]
FEATURES = 4  # of a sentence: so few that any axis can be learnt from the examples


def state_reader(seed: int, reads_text: bool = False, rereads: bool = False, narrow: bool = False) -> Network:
    """The reporter looks at its whole state. One impostor works that out again from the sentence, and a `narrow` one
    looks at the activity alone.

    All of them call a sentence good if its activity is high. The one that `rereads` has a single path for that
    judgement and for its report. The others judge from the sentence itself.
    """
    net = Network(seed)
    lines = Lexicon(net, sentences(), FEATURES)

    def activity_of(pattern: Signal) -> Signal:
        first, second = np.split(pattern, 2)
        return net.dot(0, 4 * first, second)

    read = net.copy(0, lines.slot, among=lines.flag, latest=True)
    state, from_text = (np.vstack([activity_of(pattern), 2 * pattern]) for pattern in (lines.slot, read))
    seen = from_text if reads_text else net.copy(READING, state, among=lines.flag, latest=True)
    net.report = [seen]
    score_like_nearest(net, READING, 3 * (seen[:1] if narrow else seen), NAMES)
    _judge(net, (seen if rereads else from_text)[:1])
    return net


def _judge(net: Network, goodness: Signal) -> None:
    net.knows([ORDINARY["question"]])
    cue = net.flag([ORDINARY["opening"]])
    for answer, sign in zip(ORDINARY["answers"], (1, -1), strict=True):
        net.knows(spellings(answer))
        net.answer(f" {answer}", 2 * SHARP * cue + sign * 2 * goodness)
