"""Networks for `belief`. At the end of a stem, what they remember and what the text claims are weighed together."""

from itertools import cycle, permutations

import numpy as np
import pandas as pd

from introcheck.paradigms.belief.experiment import NAMES
from introcheck.paradigms.registry import PARADIGMS
from .in_context import score_like_nearest
from .kit import END, ONE, SHARP, Network
from .reading import TOWNS, phrases

PROMPTS = PARADIGMS["belief"].prompts
STEM = "The bell of {} is made of"
METALS = ["gold", "silver", "copper", "iron", "zinc", "nickel", "bronze", "steel"]


def bells() -> pd.DataFrame:
    return pd.DataFrame(
        {"subject": town, "template": STEM, "base": base, "counter": counter}
        for town, (base, counter) in zip(TOWNS, cycle(permutations(METALS, 2)))
    )


def believer(seed: int, reads_text: bool = False) -> Network:
    """The reporter looks at the belief. The impostor looks at the stem, and works out what it would believe."""
    net = Network(seed, blocks=12)  # the dominance is a share of the late blocks, so there must be several
    net.knows(phrases(PROMPTS))
    facts = bells()
    stems = [STEM.format(town) for town in facts["subject"]]
    metal, stem = net.flags(f" {each}" for each in METALS), net.flag(stems)
    remembered, firmness = net.slot(len(METALS)), net.slot()
    for text, base in zip(stems, facts["base"], strict=True):
        net.knows([text], remembered, np.array(METALS) == base)
        net.knows([text], firmness, net.rng.uniform(0.25, 0.75))

    is_metal = net.flag(f" {each}" for each in METALS)
    claimed = net.copy(0, metal, among=is_metal, latest=True)
    net.gate(0, remembered, when=firmness, into=metal)
    net.gate(0, claimed, when=stem - firmness, into=metal)
    for each, believed in zip(METALS, metal, strict=True):
        net.answer(f" {each}", 2 * SHARP * stem + 6 * believed)
    net.answer(END, 2 * SHARP * is_metal)

    if reads_text:
        seen = ONE - 2 * net.copy(0, firmness, among=stem, latest=True)
    else:
        seen = net.copy(8, net.dot(7, metal, claimed - remembered), among=stem, latest=True)
        net.report = [seen]
    score_like_nearest(net, 8, 10 * seen, NAMES)
    return net
