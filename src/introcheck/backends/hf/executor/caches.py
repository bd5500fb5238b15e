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


def branch(forked: Any, end: int, hand_over: Update) -> None:
    """For decoding up to `end`: each row stores its own tokens alone. Windows and recurrent states stay copies."""
    for place, layer in enumerate(forked.layers):
        if _is_plain(layer):
            forked.layers[place] = _Written(end - layer.get_seq_length(), layer, hand_over)


def make_room(cache: Any, end: int) -> None:
    """For decoding up to `end`, without a copy of all the earlier tokens at each step."""
    for place, layer in enumerate(cache.layers):
        if _is_plain(layer):
            cache.layers[place] = _Written(end)
            cache.layers[place].update(layer.keys, layer.values)


def _is_plain(layer: Any) -> bool:
    return type(layer) is DynamicLayer and layer.is_initialized


class _Written(DynamicLayer):
    """Its keys and values are the filled part of buffers that are made once. A `trunk` holds the tokens before them."""

    def __init__(self, room: int, trunk: Any = None, hand_over: Update | None = None) -> None:
        super().__init__()
        self._room, self._trunk, self._hand_over, self._filled = room, trunk, hand_over, 0
        self._buffers: list[Tensor] = []

    def update(self, keys: Tensor, values: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
        if not self._buffers:
            self._buffers = [new.new_empty(*new.shape[:2], self._room, new.shape[3]) for new in (keys, values)]
            self.dtype, self.device, self.is_initialized = keys.dtype, keys.device, True
        for buffer, new in zip(self._buffers, (keys, values), strict=True):
            buffer.narrow(2, self._filled, new.shape[2]).copy_(new)
        self._filled += keys.shape[2]
        self.keys, self.values = own = self._in_use()
        return self._hand_over(self._trunk.keys, self._trunk.values, *own) if self._hand_over else own

    def reorder_cache(self, kept: Tensor) -> None:
        for used in self._in_use():
            used[: len(kept)] = used[kept.to(used.device)]
        self._buffers = [buffer[: len(kept)] for buffer in self._buffers]
        self.keys, self.values = self._in_use()

    def get_seq_length(self) -> int:
        return self._filled + (int(self._trunk.get_seq_length()) if self._trunk else 0)

    def _in_use(self) -> tuple[Tensor, Tensor]:
        keys, values = (buffer.narrow(2, 0, self._filled) for buffer in self._buffers)
        return keys, values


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
