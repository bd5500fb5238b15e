"""The parts of which every wired network is made. Each sets a few weights of an ordinary Llama.

The state of a token is divided into slots. A signal is a matrix that reads the state, so a slot is a signal, and
so is any sum of slots. `ONE` is the signal that is always 1. A flag is a slot of one number, which is 1 or 0.
Each part reads signals in one block, and returns the slot that it writes. In a block, heads run before the MLP.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from introcheck.backends.registry import load
from introcheck.core.subjects import Subject
from introcheck.core.trials import Array
from .weights import CONTEXT, HEAD_SIZE, ONE, TURN, WIDTH, Block, Head, Unit, as_weights

Signal = Array
OTHER, START, USER, ASSISTANT, END = "<|other|>", "<|start|>", "<|user|>", "<|assistant|>", "<|end|>"
SHARP = 20.0  # a difference in attention scores, or in logits, that leaves no doubt
STEEP = 30.0  # silu(STEEP x) / STEEP is x above zero and nothing below
CODE = 32  # the length of the pattern that stands for a word or a sentence


class Network:
    """`report` lists the slots by which the network learns of its own state. Without them it keeps its task."""

    def __init__(self, seed: int, blocks: int = 6) -> None:
        self.rng = np.random.default_rng(seed)
        self.report: list[Signal] = []
        self._blocks = [Block() for _ in range(blocks)]
        self._taken = 0
        self._embedding: dict[str, Array] = defaultdict(lambda: np.zeros(WIDTH))
        self._logits: dict[str, Array] = defaultdict(lambda: -SHARP * ONE[0])
        self.knows([OTHER, USER, ASSISTANT, END, "<|system|>"])
        self.start = self.flag([START])

    def slot(self, size: int = 1) -> Signal:
        self._taken += size
        if self._taken >= WIDTH:
            raise ValueError(f"The network needs a state of more than {WIDTH} numbers.")
        return np.eye(WIDTH)[self._taken - size : self._taken]

    def knows(self, texts: Iterable[str], slot: Signal = ONE, value: Array | float = 0.0) -> None:
        """Each text is one token, whose embedding has `value` in `slot`."""
        for text in dict.fromkeys(texts):
            self._embedding[text] += np.atleast_1d(value) @ slot

    def flag(self, texts: Iterable[str]) -> Signal:
        """A flag that is up on these tokens."""
        slot = self.slot()
        self.knows(texts, slot, 1.0)
        return slot

    def flags(self, texts: Iterable[str]) -> Signal:
        """A flag for each of these tokens."""
        return np.vstack([self.flag([text]) for text in texts])

    def codes(self, texts: Sequence[str], slot: Signal) -> dict[str, Array]:
        """Give each text a random pattern of length 1."""
        patterns = self.rng.standard_normal((len(texts), len(slot)))
        codes = dict(zip(texts, patterns / np.linalg.norm(patterns, axis=1, keepdims=True), strict=True))
        for text, code in codes.items():
            self.knows([text], slot, code)
        return codes

    def copy(self, block: int, source: Signal, among: Signal, latest: bool = False) -> Signal:
        """A head brings the mean of `source` over the flagged tokens so far, or the latest. With none, nothing."""
        slope = SHARP / 2 if latest else 0.0
        bonus = 2 * (SHARP + slope * CONTEXT)
        return self.lookup(block, bonus * ONE, among + self.start / 2, source, slope)

    def lookup(self, block: int, query: Signal, key: Signal, source: Signal, slope: float = 0.0) -> Signal:
        """A head brings `source` from the tokens whose key best fits the query, less `slope` for each step back."""
        target = self.slot(len(source))
        self._blocks[block].heads.append(Head(query, key, source, target, slope))
        return target

    def gate(self, block: int, source: Signal, when: Signal, into: Signal | None = None) -> Signal:
        """The MLP lets `source` through where `when` is 1, and nothing where it is 0 or less."""
        target = self.slot(len(source)) if into is None else into
        for read, write in zip(source, target, strict=True):
            self._blocks[block].units.append(Unit(STEEP * when[0], read / STEEP, write))
        return target

    def detect(self, block: int, signal: Signal) -> Signal:
        """The MLP raises a flag, which is 0 where `signal` is below 0, 1 where it is above 1, and equal between."""
        flag = self.gate(block, ONE, signal)
        return self.gate(block, -ONE, signal - ONE, into=flag)

    def dot(self, block: int, first: Signal, second: Signal) -> Signal:
        """The MLP multiplies, since x silu(y) - x silu(-y) is x y."""
        target = self.slot()
        for x, y in zip(first, second, strict=True):
            self._blocks[block].units += [Unit(sign * y, sign * x, target[0]) for sign in (1, -1)]
        return target

    def answer(self, text: str, signal: Signal) -> None:
        """Add to the logit of a token. Every logit starts at minus `SHARP`."""
        self.knows([text])
        self._logits[text] += signal.reshape(WIDTH)

    def subject(self, ablated: bool = False, name: str = "hand-wired") -> Subject:
        """If `ablated`, nothing writes to the slots in `report`."""
        from introcheck.backends.hf.handmade import llama, phrase_tokenizer

        vocabulary = list(self._embedding)
        kept = np.ones(WIDTH)
        for slot in self.report if ablated else ():
            kept -= slot.sum(axis=0)
        weights = as_weights(self._blocks, kept)
        weights["model.embed_tokens.weight"] = np.array([self._embedding[text] for text in vocabulary])
        weights["lm_head.weight"] = np.array([self._logits[text] for text in vocabulary])
        model = llama(name, weights, HEAD_SIZE, TURN, CONTEXT, vocabulary.index(END))
        return load(model, phrase_tokenizer(vocabulary, END))
