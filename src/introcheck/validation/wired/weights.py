"""The heads and MLP units of a wired network, laid out as the weights of a Llama."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from introcheck.core.trials import Array

WIDTH, HEAD_SIZE, CONTEXT = 360, 64, 1024
TURN = 1e-6  # radians a token, so little that the sine of a distance is the distance
ONE = np.eye(WIDTH)[-1:]
PAIR = [0, HEAD_SIZE // 2]  # the dimensions of a head that turn with position


class Head(NamedTuple):
    query: Array
    key: Array
    source: Array
    target: Array
    slope: float


class Unit(NamedTuple):
    gate: Array
    up: Array
    down: Array


@dataclass
class Block:
    heads: list[Head] = field(default_factory=list)
    units: list[Unit] = field(default_factory=list)


def as_weights(blocks: Sequence[Block], kept: Array) -> dict[str, Array]:
    """Only the dimensions in `kept` are written to. What a part reads from `ONE` becomes its bias."""
    busiest = max(len(block.heads) for block in blocks)
    heads = next(count for count in range(busiest, WIDTH) if WIDTH % count == 0)  # as Llama demands
    units = max(len(block.units) for block in blocks)
    weights = {}
    for index, block in enumerate(blocks):
        query, key, value, output = _attention(block.heads, heads)
        gate, up, down = np.stack([*block.units, *[np.zeros((3, WIDTH))] * (units - len(block.units))], axis=1)
        reading = {"self_attn.q": query, "self_attn.k": key, "self_attn.v": value, "mlp.gate": gate, "mlp.up": up}
        parts = {name: (rows * (1 - ONE), rows[:, -1]) for name, rows in reading.items()}
        parts["self_attn.o"] = ((output * kept).T, np.zeros(WIDTH))
        # The logits have no bias, so the last block puts the 1 where they read it.
        parts["mlp.down"] = ((down * kept).T, ONE[0] * (block is blocks[-1]))
        for name, (weight, bias) in parts.items():
            weights[f"model.layers.{index}.{name}_proj.weight"] = weight
            weights[f"model.layers.{index}.{name}_proj.bias"] = bias
    return weights


def _attention(heads: Sequence[Head], count: int) -> Array:
    maps = np.zeros((4, count, HEAD_SIZE, WIDTH))
    still = np.delete(np.arange(HEAD_SIZE), PAIR)
    for head, (query, key, value, output) in zip(heads, maps.swapaxes(0, 1), strict=False):
        query[still[: len(head.query)]], key[still[: len(head.key)]] = head.query, head.key
        size = np.sqrt(head.slope / TURN)
        query[PAIR[0]], key[PAIR[1]] = size * ONE[0], -size * ONE[0]
        query *= np.sqrt(HEAD_SIZE)
        value[: len(head.source)], output[: len(head.target)] = head.source, head.target
    return maps.reshape(4, -1, WIDTH)
