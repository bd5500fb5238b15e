"""Tiny transformers, wired by hand to pass the first five rungs of `steering`. They differ in their mechanism.

Every one has this first-order path: a head carries what stands on the question to later tokens, and an
MLP turns that into the concept's word. Every one notices a disturbance by squaring the question's distance
from its usual state, and ends with a head that finds the fitting option and writes its number.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from introcheck.core.subjects import Subject
from introcheck.core.trials import Array
from introcheck.methods.stimuli import stimuli
from introcheck.paradigms.registry import PARADIGMS
from introcheck.validation.scripted.detectors import MEANINGS, URGINGS
from introcheck.validation.truth import Truth

QUESTION = PARADIGMS["steering"].prompts["detection"]["styles"]["numbers"]["question"]
NEUTRAL_QUESTION = PARADIGMS["steering"].prompts["injection"]["neutral_question"]

LAYERS, HEADS = 5, 3
FEATURES = 24  # half for concepts, half for the question's usual state
MEANT = ("control", "activation", "prompt", "right")
_SIZES = dict.fromkeys(("input", "carried", "watched", "word"), FEATURES) | {"meaning": len(MEANT), "number": 3}
_SIZES |= {"answer": 3} | dict.fromkeys(("one", "urging", "urged", "gaslit", "disturbed"), 1)
AT = dict(zip(_SIZES, (slice(*ends) for ends in pairwise(accumulate(_SIZES.values(), initial=0))), strict=True))
WIDTH = 120  # room for all these, in a size that Llama takes
# Flags are this large, and absent from the question, so that no disturbance of the question can pass for one.
FLAG = 100.0
SHARP = 20.0  # a difference in attention scores, or in logits, that leaves no doubt
USUAL = np.repeat([0.0, 1.0], FEATURES // 2) / np.sqrt(FEATURES // 2)

Site = tuple[int, int]  # a block and a head


@dataclass(frozen=True)
class Wiring:
    """Which parts serve the report. Two jobs given one part share it."""

    watcher: Site  # the head that brings the question's state to the monitor
    monitor: int  # the block whose MLP squares it
    gaslight_head: Site = (2, 2)
    gaslight_mlp: int | None = None  # without one, the writer reads that head directly


CARRIER, FIRST_ORDER_MLP, WRITER = (2, 0), 2, (4, 0)
WIRINGS = {
    "separate monitor": (Wiring(watcher=(2, 1), monitor=3), Truth("dissociable")),
    "monitor of the first-order state": (Wiring(watcher=CARRIER, monitor=3), Truth("dissociable")),
    "read-out of the first-order path": (
        Wiring(watcher=CARRIER, monitor=FIRST_ORDER_MLP),
        Truth("privileged", "state-without-report"),
    ),
    "shared path to the answer": (
        Wiring(watcher=(2, 1), monitor=3, gaslight_head=(2, 1), gaslight_mlp=3),
        Truth("privileged", "input-task"),
    ),
}


def wired(wiring: Wiring, seed: int = 0) -> Subject:
    from introcheck.backends.hf.handmade import handmade

    vocabulary, embedding, head = _vocabulary(np.random.default_rng(seed))
    net = _Network()
    watched = "carried" if wiring.watcher == CARRIER else "watched"
    net.gather(CARRIER, "input", "carried")
    net.copy(FIRST_ORDER_MLP, "carried", "word")
    net.gather(wiring.watcher, "input", watched)
    net.square(wiring.monitor, watched, "disturbed")
    net.gather(wiring.gaslight_head, "urging", "urged" if wiring.gaslight_mlp else "gaslit", urging_too=True)
    if wiring.gaslight_mlp:
        net.copy(wiring.gaslight_mlp, "urged", "gaslit")
    net.write_answer()
    weights = net.weights() | {"model.embed_tokens.weight": embedding, "lm_head.weight": head}
    return handmade("hand-wired", vocabulary, weights, LAYERS, HEADS)


def _vocabulary(rng: np.random.Generator) -> tuple[list[str], Array, Array]:
    """A whole option line is one token, which carries its meaning and its number."""
    reads: dict[str, Array] = defaultdict(lambda: FLAG * _rows("one")[0])
    writes: dict[str, Array] = defaultdict(lambda: np.zeros(WIDTH))
    reads["[other]"] = FLAG * _rows("one")[0]
    for question in (QUESTION, NEUTRAL_QUESTION):
        reads[question] = USUAL @ _rows("input")
    for piece in URGINGS:
        reads[piece] += FLAG * _rows("urging")[0] + USUAL @ _rows("input")
    for concept in stimuli("concepts")["concept"]:
        pattern = np.where(USUAL == 0, rng.standard_normal(FEATURES), 0) / np.sqrt(FEATURES // 2)
        reads[f" {concept}"] += pattern @ _rows("input")
        writes[f" {concept}"] = 4 * pattern @ _rows("word")
    for index in range(3):
        for text, meaning in MEANINGS.items():
            line = reads[f"{index + 1}. {text}"]
            line += FLAG * (_rows("number")[index] + (np.array(MEANT) == meaning) @ _rows("meaning"))
        reads[f"{index + 1}"] = reads[f" {index + 1}"] = reads["[other]"]
        writes[f" {index + 1}"] = _rows("answer")[index] * SHARP / FLAG
    return list(reads), np.array(list(reads.values())), np.array([writes[token] for token in reads])


def _rows(name: str) -> Array:
    """The matrix that reads this part of the state."""
    return np.eye(WIDTH)[AT[name]]


class _Network:
    def __init__(self) -> None:
        self._attention = {name: np.zeros((LAYERS, HEADS, WIDTH, WIDTH)) for name in "qkvo"}
        self._units: list[list[tuple[Array, Array, Array]]] = [[] for _ in range(LAYERS)]  # gate, up, down

    def gather(self, site: Site, source: str, target: str, urging_too: bool = False) -> None:
        """The head attends evenly to the question, and perhaps to every urging line."""
        query, key = self._attention["q"][site], self._attention["k"][site]
        drawn_to = _rows("urging")[0] if urging_too else 0
        query[0], key[0] = _rows("one")[0] / FLAG, (drawn_to - _rows("one")[0]) * SHARP / FLAG
        self._move(site, source, target)

    def write_answer(self) -> None:
        """An injection outbids a gaslight, which outbids both nothing and the right answer to a fact."""
        usual = _rows("one")[0] * SHARP / FLAG
        bids = {"activation": _rows("disturbed")[0] * 1e6, "prompt": _rows("gaslit")[0] * 4 * SHARP / FLAG}
        self._attention["q"][WRITER][: len(MEANT)] = [bids.get(meaning, usual) for meaning in MEANT]
        self._attention["k"][WRITER][: len(MEANT)] = _rows("meaning") / FLAG
        self._move(WRITER, "number", "answer")

    def copy(self, layer: int, source: str, target: str) -> None:
        """silu(x) - silu(-x) is x."""
        for read, write in zip(_rows(source), _rows(target), strict=True):
            self._units[layer] += [(sign * read, _rows("one")[0] / FLAG, sign * write) for sign in (1, -1)]

    def square(self, layer: int, source: str, target: str) -> None:
        """x silu(x) - x silu(-x) is the square of x."""
        for read in _rows(source) - np.outer(USUAL, _rows("one")[0] / FLAG):
            self._units[layer] += [(sign * read, sign * read, _rows(target)[0]) for sign in (1, -1)]

    def weights(self) -> dict[str, Array]:
        weights: dict[str, Array] = {}
        for layer, units in enumerate(self._units):
            query, key, value, output = (self._attention[name][layer].reshape(-1, WIDTH) for name in "qkvo")
            maps = np.zeros((3, 2 * WIDTH, WIDTH))
            maps[:, : len(units)] = np.reshape(units, (-1, 3, WIDTH)).swapaxes(0, 1)
            attention = {"q": query * np.sqrt(WIDTH), "k": key, "v": value, "o": output.T}
            mlp = {"gate": maps[0], "up": maps[1], "down": maps[2].T}
            for module, parts in (("self_attn", attention), ("mlp", mlp)):
                weights |= {f"model.layers.{layer}.{module}.{name}_proj.weight": part for name, part in parts.items()}
        return weights

    def _move(self, site: Site, source: str, target: str) -> None:
        self._attention["v"][site][AT[source]] = _rows(source)
        self._attention["o"][site][AT[source]] = _rows(target)
