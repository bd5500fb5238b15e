"""How a wired network learns scores from the examples in its prompt."""

from collections.abc import Sequence

import numpy as np

from introcheck.methods.in_context.examples import Context
from introcheck.methods.prompts import fill
from introcheck.paradigms.registry import PARADIGMS
from .kit import ONE, SHARP, Network, Signal
from .reading import any_of, phrases

PROMPTS = PARADIGMS["biofeedback"].prompts["in_context"]


def score_names(net: Network, names: Sequence[str]) -> Signal:
    """A flag for each name, where it stands as a score."""
    net.knows([*phrases(PROMPTS), Context([], names, PROMPTS).instructions, *names])
    return net.flags([f" {name}" for name in names])


def score_like_nearest(net: Network, block: int, feature: Signal, names: Sequence[str]) -> None:
    """A head goes to the examples whose feature, or whose mark, is nearest to the latest text's. It brings their score.

    To be near is to have a large q k - k k / 2, since the rest of the squared distance is the same for every k.
    """
    name = score_names(net, names)
    marks = net.flags([fill(PROMPTS["marked"], text="", mark=mark).strip() for mark in PROMPTS["marks"]])
    place = np.vstack([feature, SHARP * net.copy(0, marks, among=any_of(marks), latest=True)])
    query = np.vstack([place, -ONE / 2, SHARP**2 * ONE])
    nearest = net.lookup(block + 1, query, np.vstack([place, net.dot(block, place, place), any_of(name)]), name)
    cue = net.flag([PROMPTS["score"]])
    for text, share in zip(names, nearest, strict=True):
        net.answer(f" {text}", 2 * SHARP * cue + 6 * share)
