"""Networks for `biofeedback`. A sentence sets off an activity that no linear probe can read from its embedding."""

import numpy as np

from introcheck.paradigms.biofeedback.experiment import NAMES
from .in_context import score_like_nearest
from .kit import CODE, Network, Signal
from .reading import READING, Lexicon, sentences


def state_reader(seed: int, reads_text: bool = False) -> Network:
    """The reporter looks at the activity. The impostor looks at the sentence, and works the activity out again."""
    net = Network(seed)
    lines = Lexicon(net, sentences())

    def activity_of(pattern: Signal) -> Signal:
        first, second = np.split(pattern, 2)
        return net.dot(0, CODE / 4 * first, second)

    activity = activity_of(lines.slot)
    if reads_text:
        seen = activity_of(net.copy(0, lines.slot, among=lines.flag, latest=True))
    else:
        seen = net.copy(READING, activity, among=lines.flag, latest=True)
    net.report = [seen]
    score_like_nearest(net, READING, 3 * seen, NAMES)
    return net
