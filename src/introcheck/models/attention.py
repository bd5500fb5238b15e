"""Attention to one stored prefix from many rows, without a copy of it for each.

The model still builds its own mask, so windows and positions stay its business.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

# Rows are packed end to end behind the prefix, and the mask hides them from each other. Longer packs
# copy the prefix less often, and waste more on the hidden part.
PACK_TOKENS = 96
UNSUPPORTED = ("softcap", "s_aux", "position_bias")


class SharedPrefix:
    """Serves one forward pass. `hand_over` takes the place of a cache layer's `update`."""

    def __init__(self) -> None:
        self._waiting: tuple[Tensor, Tensor, Tensor] | None = None
        self._masks: dict[object, tuple[Tensor | None, Tensor]] = {}

    def hand_over(
        self, past_keys: Tensor, past_values: Tensor, keys: Tensor, values: Tensor, *_: Any, **__: Any
    ) -> tuple[Tensor, Tensor]:
        self._check_taken()
        self._waiting = (keys, past_keys[:1], past_values[:1])
        return keys, values

    @contextmanager
    def attending(self) -> Iterator[None]:
        stock = ALL_ATTENTION_FUNCTIONS["sdpa"]

        def attend(module: Any, query: Tensor, keys: Tensor, *rest: Any, **options: Any) -> Any:
            if self._waiting is None or self._waiting[0] is not keys:
                return stock(module, query, keys, *rest, **options)
            (_, *past), self._waiting = self._waiting, None
            return self._attend(past, query, keys, *rest, **options), None

        ALL_ATTENTION_FUNCTIONS["sdpa"] = attend
        try:
            yield
        finally:
            ALL_ATTENTION_FUNCTIONS["sdpa"] = stock
        self._check_taken()

    def _check_taken(self) -> None:
        if self._waiting is not None:
            raise NotImplementedError("this model's attention does not take its keys straight from the cache")

    def _attend(
        self,
        past: list[Tensor],
        query: Tensor,
        keys: Tensor,
        values: Tensor,
        attention_mask: Tensor | None,
        scaling: float | None = None,
        **options: Any,
    ) -> Tensor:
        if any(options.get(name) is not None for name in UNSUPPORTED):
            raise NotImplementedError("this model's attention has more than a mask")
        rows, heads, length, _ = query.shape
        key_heads, step = keys.shape[1], max(PACK_TOKENS // length, 1)
        outputs = []
        for start in range(0, rows, step):
            q, k, v = (part[start : start + step].transpose(0, 1) for part in (query, keys, values))
            count = q.shape[1]
            # Query heads that share a key head stand end to end too, so that no key is repeated.
            output = torch.nn.functional.scaled_dot_product_attention(
                q.reshape(1, key_heads, -1, q.shape[-1]),
                torch.cat([past[0], k.flatten(1, 2)[None]], dim=2),
                torch.cat([past[1], v.flatten(1, 2)[None]], dim=2),
                attn_mask=self._packed(attention_mask, past[0], length, count, heads // key_heads),
                scale=scaling,
            )
            outputs.append(output.reshape(heads, count, length, -1).permute(1, 2, 0, 3))
        return torch.cat(outputs)

    def _packed(self, mask: Tensor | None, past: Tensor, length: int, count: int, repeats: int) -> Tensor:
        size = past.shape[2]
        name = (id(mask), size, count, repeats, past.device)
        if name not in self._masks:
            if mask is None:
                seen = torch.ones(length, size + length, dtype=torch.bool, device=past.device).tril(size)
            elif mask.dtype == torch.bool and mask.shape[1:] == (1, length, size + length):
                seen = mask[0, 0]  # no row is masked for padding, so all rows have the same
            else:
                raise NotImplementedError("this model's attention mask is not a plain one")
            packed = torch.cat([seen[:, :size].repeat(count, 1), torch.block_diag(*[seen[:, size:]] * count)], dim=1)
            bias = torch.zeros_like(packed, dtype=past.dtype).masked_fill(~packed, -torch.inf)
            self._masks[name] = (
                mask,
                bias.repeat(repeats, 1),
            )  # the mask is held so that its id stays its own
        return self._masks[name][1]
