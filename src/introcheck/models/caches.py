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
