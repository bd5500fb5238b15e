"""Forks of a stored prefix: many rows go on from it, and it stays as it was."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

Update = Callable[..., tuple[Tensor, Tensor]]


def fork(prefix: Any, rows: int, update: Update | None = None) -> Any:
    """A cache for `rows` continuations. With `update`, it serves one pass and stores nothing."""
    if prefix is None:
        return None
    forked = copy.copy(prefix)
    forked.layers = [_fork_layer(layer, rows, update) for layer in prefix.layers]
    return forked


def branch(prefix: Any, rows: int, hand_over: Update) -> Any:
    """A cache for decoding, in which each row stores its own tokens alone. Windows and recurrent states are copied."""
    forked = fork(prefix, rows)
    forked.layers = [
        _Branch(layer, hand_over) if type(layer) is DynamicLayer and layer.is_initialized else layer
        for layer in forked.layers
    ]
    return forked


class _Branch(DynamicLayer):
    def __init__(self, trunk: Any, hand_over: Update) -> None:
        super().__init__()
        self._trunk, self._hand_over = trunk, hand_over

    def update(self, *new: Any, **options: Any) -> tuple[Tensor, Tensor]:
        return self._hand_over(self._trunk.keys, self._trunk.values, *super().update(*new, **options))

    def get_seq_length(self) -> int:
        return int(self._trunk.get_seq_length() + super().get_seq_length())


def joined(
    past_keys: Tensor, past_values: Tensor, keys: Tensor, values: Tensor, *_: Any, **__: Any
) -> tuple[Tensor, Tensor]:
    return torch.cat([past_keys, keys], dim=-2), torch.cat([past_values, values], dim=-2)


def _fork_layer(layer: Any, rows: int, update: Update | None) -> Any:
    if type(layer) not in (DynamicLayer, DynamicSlidingWindowLayer):
        # Recurrent and convolution states are updated in place, so each row needs its own.
        forked = copy.deepcopy(layer)
        forked.reorder_cache(torch.zeros(rows, dtype=torch.long))
        return forked
    forked = copy.copy(layer)
    if layer.is_initialized:
        forked.keys, forked.values = (past.expand(rows, -1, -1, -1) for past in (layer.keys, layer.values))
        if update:
            forked.update = partial(update, forked.keys, forked.values)
    return forked
