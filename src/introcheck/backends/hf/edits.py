"""The edits of a batch. Those of one kind at one site are sent to the device once, and made at once."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from introcheck.core.trials import Ablate, Replace, Scale, Turn
from .devices import sent
from .rows import HookPoint, Overwrite, Placed, Row

Site = int | HookPoint  # a block's output, or a place inside it


class Edits:
    """They serve every pass over these rows, such as each step of their replies."""

    def __init__(self, rows: Sequence[Row], n_heads: int) -> None:
        alike: dict[tuple[Site, int, type], dict[int, Placed]] = defaultdict(dict)
        for index, row in enumerate(rows):
            earlier: Counter[Site] = Counter()  # a row's edits at one site are made in their order
            for placed in row.edits:
                site = placed.edit.point if isinstance(placed.edit, Overwrite) else placed.edit.layer
                alike[site, earlier[site], type(placed.edit)][index] = placed
                earlier[site] += 1
        self._groups = [(key[0], _Group(alike[key], n_heads)) for key in sorted(alike, key=lambda key: key[1])]

    def within(self, start: int, stop: int) -> dict[Site, list["_Group"]]:
        found = defaultdict(list)
        for site, group in self._groups:
            if ((group.starts < stop) & (group.stops > start)).any():
                found[site].append(group)
        return found


class _Group:
    """Edits of one kind, each in another row."""

    def __init__(self, placed: dict[int, Placed], n_heads: int) -> None:
        self._places = np.array([(row, each.start, each.stop) for row, each in placed.items()]).T
        _, self.starts, self.stops = self._places
        self._edits: list[Any] = [each.edit for each in placed.values()]
        self._n_heads, self._sent = n_heads, dict[str, Tensor]()

    def make(self, states: Tensor, start: int) -> None:
        """In place, on the states of the positions from `start` on."""
        first, last = max(int(self.starts.min()), start), min(int(self.stops.max()), start + states.shape[1])
        if "places" not in self._sent:
            self._sent["places"] = sent(self._places, states.device)
        (rows, starts, stops), window = self._sent["places"], states[:, first - start : last - start]
        before = window[rows]
        if isinstance(self._edits[0], Overwrite):
            window[rows] = self._overwritten(before, first)
            return
        positions = torch.arange(first, last, device=states.device)
        is_edited = (positions >= starts[:, None]) & (positions < stops[:, None])
        window[rows] = torch.where(is_edited[..., None], self._edited(before), before)

    def _edited(self, states: Tensor) -> Tensor:
        kind, vectors = self._edits[0], self._vectors("vector", states)
        if isinstance(kind, Replace):
            return vectors
        if isinstance(kind, Scale):
            return states * vectors
        if isinstance(kind, Ablate):
            return states - (states @ vectors.mT) * self._vectors("along", states)
        moved = states + vectors
        if isinstance(kind, Turn):
            before, after = (each.float().norm(dim=-1, keepdim=True) for each in (states, moved))
            return moved * (before / after.clamp(min=1e-12)).to(moved.dtype)
        return moved

    def _vectors(self, name: str, like: Tensor) -> Tensor:
        if name not in self._sent:
            vectors = np.stack([getattr(edit, name) for edit in self._edits])
            self._sent[name] = sent(vectors[:, None], like.device).to(like.dtype)
        return self._sent[name]

    def _overwritten(self, states: Tensor, first: int) -> Tensor:
        values = np.zeros(states.shape, np.float32)
        is_patched = np.zeros((*states.shape[:2], self._n_heads), bool)
        for row, (patch, start) in enumerate(zip(self._edits, self.starts, strict=True)):
            begin = max(start - first, 0)
            own = patch.values[max(first - start, 0) :][: max(states.shape[1] - begin, 0)]  # the rest is padding
            values[row, begin : begin + len(own)] = own
            is_patched[row, begin : begin + len(own), slice(None) if patch.point.mlp else patch.heads] = True
        parts = 1 if self._edits[0].point.mlp else self._n_heads
        new, old = (each.unflatten(2, (parts, -1)) for each in (sent(values, states.device).to(states.dtype), states))
        return torch.where(sent(is_patched[..., :parts, None], states.device), new, old).flatten(2)
