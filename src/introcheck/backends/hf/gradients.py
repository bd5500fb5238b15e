"""Forward passes that gradients can flow through, with what no gradient reaches computed once."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from introcheck.core.errors import first_line
from .anatomy import Anatomy
from .edits import Edits
from .executor import caches
from .executor.plan import Fork, Segment, plan
from .executor.selfcheck import tolerance_of
from .executor.sizing import limits_for
from .hooks import Hooks
from .memory import is_out_of_memory
from .rows import Row

Tokens = tuple[int, ...]


@cache
def _warn_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)


def prefix_rows(rows: Sequence[Row]) -> list[Row]:
    prefixes = dict.fromkeys(row.tokens[: row.frozen] for row in rows if row.frozen)
    return [Row(tokens, scores={len(tokens) - 1: {}}) for tokens in prefixes]


class Differentiable:
    """Scores rows that each have a `frozen` length: that many tokens are unedited and need no gradient.

    The keys and values of those tokens are stored as a tree. A model that cannot go on from them, or
    then answers otherwise, is given whole rows.
    """

    def __init__(self, anatomy: Anatomy, rows: Sequence[Row]) -> None:
        self._anatomy = anatomy
        self._pieces: dict[Tokens, list[Tensor]] = {}  # each [layer, keys or values, head, token, dimension]
        self._devices: list[torch.device] = []  # of each block. The pieces are all on the first
        self.shares = False
        if all(row.frozen and len(row.tokens) <= anatomy.stable_length for row in rows):
            with torch.no_grad():
                self.shares = self._sharing_is_exact([pick(rows, key=lambda row: row.frozen) for pick in (min, max)])
                if self.shares:
                    self._store(rows)

    def switch_to(self, anatomy: Anatomy) -> None:
        """Go on with another model, which must read the frozen tokens as this one did."""
        self._anatomy = anatomy

    def hooks(self, rows: Sequence[Row], top: int | None = None) -> Hooks:
        """The edits of a batch. Positions count from the first token that each row computes."""
        hooks = Hooks(self._anatomy, 0, max(len(row.tokens) - self.start(row) for row in rows), top)
        shifted = []
        for row in rows:
            start = self.start(row)
            edits = [replace(placed, start=placed.start - start, stop=placed.stop - start) for placed in row.edits]
            shifted.append(replace(row, edits=edits))
        hooks.edit(Edits(shifted, self._anatomy.shape.n_heads))
        return hooks

    def start(self, row: Row) -> int:
        return row.frozen if self.shares else 0

    def logprobs(self, rows: Sequence[Row], hooks: Hooks) -> Tensor:
        """The log-probability of each scored token, in order of row, position and token."""
        starts, width = [self.start(row) for row in rows], hooks.stop
        places = [(index, at - starts[index]) for index, row in enumerate(rows) for at in row.scores]
        scored = [tokens for row in rows for tokens in row.scores.values()]  # at each of those places
        wanted_places = [place for place, tokens in enumerate(scored) for _ in tokens]
        wanted_tokens = [token for tokens in scored for token in tokens]
        hooks.narrow_head([index for index, _ in places], [column for _, column in places])
        hooks.exact_logits(wanted_tokens)
        arguments: dict[str, Any] = {"use_cache": False}
        if self.shares:  # prefixes are padded on the left, so that distances between tokens stay
            begins = torch.tensor(starts, device=self._anatomy.device)[:, None]
            columns = torch.arange(max(starts) + width, device=self._anatomy.device)
            arguments = {
                self._anatomy.cache_argument: self._cache(rows),
                "attention_mask": (columns >= max(starts) - begins).long(),
                "position_ids": begins + columns[:width],
            }
        logits = self._forward(rows, starts, width, **arguments).logits[0]
        return torch.log_softmax(logits.float(), dim=-1)[wanted_places, wanted_tokens]

    def _forward(self, rows: Sequence[Row], starts: Sequence[int], width: int, **arguments: Any) -> Any:
        pieces = [row.tokens[start : start + width] for row, start in zip(rows, starts, strict=True)]
        ids = [piece + piece[-1:] * (width - len(piece)) for piece in pieces]
        tokens_on = (start + width - row.adapter_from for row, start in zip(rows, starts, strict=True))
        arguments |= self._anatomy.adapter_arguments(tokens_on)
        return self._anatomy.model(input_ids=torch.tensor(ids, device=self._anatomy.device), **arguments)

    def _sharing_is_exact(self, rows: list[Row]) -> bool:
        wholes = []
        for row in rows:  # one at a time, since this must fit wherever a batch of one does
            with self.hooks([row]) as hooks:
                wholes.append(self.logprobs([row], hooks))
        whole = torch.cat(wholes)
        try:
            self.shares = True
            self._store(rows)
            with self.hooks(rows) as hooks:
                gap = (self.logprobs(rows, hooks) - whole).abs().max()
            return bool(gap <= tolerance_of(self._anatomy) * max(whole.abs().max().item(), 5))
        except Exception as error:  # an unknown architecture can fail in any way
            if is_out_of_memory(error):
                raise
            _warn_once(
                f"Gradients take a slower exact path, since this model cannot share a prefix: {first_line(error)}."
            )
            return False

    def _store(self, rows: Sequence[Row]) -> None:
        limits = limits_for(self._anatomy, self._anatomy.device)
        self._walk(plan(prefix_rows(rows), len(self._anatomy.blocks), limits, replay=False), DynamicCache(), [])

    def _walk(self, fork: Fork, prefix: Any, before: list[Tensor]) -> None:
        for step in fork.leaves:
            for segment, piece in zip(step.segments, self._read(step.segments, prefix)[1], strict=True):
                self._pieces |= {row.tokens: [*before, piece] for row in segment.readers}
        for stem, rest in fork.stems:
            cache, pieces = self._read([stem], prefix)
            self._walk(rest, cache, before + pieces)

    def _read(self, segments: list[Segment], prefix: Any) -> tuple[Any, list[Tensor]]:
        start, stop = segments[0].start, max(segment.stop for segment in segments)
        cache = caches.fork(prefix, len(segments))
        with Hooks(self._anatomy, start, stop) as hooks:
            hooks.narrow_head([], [])
            arguments = {self._anatomy.cache_argument: cache, "use_cache": True}
            self._forward([segment.path for segment in segments], [start] * len(segments), stop - start, **arguments)
        self._devices = [layer.keys.device for layer in cache.layers]
        pairs = (torch.stack([part[:, :, start:] for part in (layer.keys, layer.values)]) for layer in cache.layers)
        new = torch.stack([pair.to(self._devices[0]) for pair in pairs])
        return cache, [new[:, :, index, :, : segment.stop - start].clone() for index, segment in enumerate(segments)]

    def _cache(self, rows: Sequence[Row]) -> DynamicCache:
        longest = max(row.frozen for row in rows)
        sample = self._pieces[rows[0].tokens[: rows[0].frozen]][0]
        layers, _, heads, _, size = sample.shape
        padded = sample.new_zeros(layers, 2, len(rows), heads, longest, size)
        for index, row in enumerate(rows):
            whole = torch.cat(self._pieces[row.tokens[: row.frozen]], dim=3)
            padded[:, :, index, :, longest - row.frozen :] = whole[..., : row.frozen, :]
        cache = DynamicCache()
        for layer, device in enumerate(self._devices):
            cache.update(*padded[layer].to(device), layer)
        return cache
