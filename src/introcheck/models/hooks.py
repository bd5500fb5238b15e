"""Every hook and stand-in that is ever put on a model. All are gone when the `with` block ends."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor, nn

from ..trials import Edit, Replace
from .anatomy import Anatomy
from .rows import EMBEDDING, Row, Tap


def hidden_of(output: Any) -> Tensor:
    """A block returns its hidden states bare, or first in a tuple."""
    return output[0] if isinstance(output, tuple | list) else output


def with_hidden(output: Any, hidden: Tensor) -> Any:
    return type(output)([hidden, *output[1:]]) if isinstance(output, tuple | list) else hidden


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """No dropout and no gradients, with each module's own mode put back afterwards."""
    training = [module for module in model.modules() if module.training]
    try:
        for module in training:
            module.training = False
        with torch.no_grad():
            yield
    finally:
        for module in training:
            module.training = True


class Hooks(ExitStack):
    """What is done to the model in one forward pass over positions `start` to `stop`.

    Blocks above `top` compute nothing.
    """

    def __init__(self, anatomy: Anatomy, start: int, stop: int, top: int | None = None) -> None:
        super().__init__()
        self._anatomy, self.start, self.stop, self._top = anatomy, start, stop, top
        self._edits: dict[int, list[tuple[int, slice, Edit]]] = defaultdict(list)
        self._taps: dict[int, list[tuple[int, slice, Tap]]] = defaultdict(list)
        self._hooked: set[int] = set()
        self.outputs: dict[int, Any] = {}

    def __enter__(self) -> Self:
        top, blocks = self._top, self._anatomy.blocks
        if top is not None and top + 1 < len(blocks):
            self.record(top)
            for block in blocks[top + 1 :]:
                self._stand_in(block, lambda *_, **__: self.outputs[top])
        return self

    def apply(self, index: int, path: Row, readers: Sequence[Row]) -> None:
        """Row `index` of the batch takes the edits of `path`, and fills the taps of `readers`."""
        for placed in path.edits:
            if where := self._overlap(placed.start, placed.stop):
                self._edits[placed.edit.layer].append((index, where, placed.edit))
                self._watch(placed.edit.layer)
        for tap in (tap for row in readers for tap in row.taps):
            if where := self._overlap(tap.start, tap.stop):
                self._taps[tap.layer].append((index, where, tap))
                self._watch(tap.layer)

    def record(self, layer: int) -> None:
        """Keep the block's whole output in `outputs`."""
        self.outputs[layer] = None
        self._watch(layer)

    def replay(self, layer: int, output: Any) -> None:
        """Blocks up to `layer` compute nothing, and that one returns `output`."""
        for block in self._anatomy.blocks[: layer + 1]:
            self._stand_in(block, lambda *_, **__: output)

    def narrow_head(self, rows: list[int], columns: list[int]) -> None:
        """The head sees only these states, so the logits come back as one row of them."""

        def gather(_: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            return (inputs[0][rows, columns][None], *inputs[1:])

        self.enter_context(self._anatomy.head.register_forward_pre_hook(gather))

    def _overlap(self, start: int, stop: int) -> slice | None:
        start, stop = max(start, self.start), min(stop, self.stop)
        return slice(start - self.start, stop - self.start) if start < stop else None

    def _watch(self, layer: int) -> None:
        if layer not in self._hooked:
            self._hooked.add(layer)
            module = self._anatomy.embedding if layer == EMBEDDING else self._anatomy.blocks[layer]
            # First in line, so that the library's own recording hooks see the edit.
            self.enter_context(module.register_forward_hook(partial(self._on_output, layer), prepend=True))

    def _on_output(self, layer: int, _module: nn.Module, _inputs: Any, output: Any) -> Any:
        hidden = hidden_of(output).clone() if layer in self._edits else hidden_of(output)
        # Counted from the end, because prompt tuning puts virtual tokens in front.
        ours = hidden[:, self.start - self.stop :]
        for index, where, edit in self._edits.get(layer, ()):
            vector = torch.tensor(edit.vector, dtype=hidden.dtype, device=hidden.device)
            ours[index, where] = vector if isinstance(edit, Replace) else ours[index, where] + vector
        for index, where, tap in self._taps.get(layer, ()):
            piece = ours[index, where].to("cpu", torch.float32, copy=True)
            tap.pieces[self.start + where.start] = piece.numpy()
        output = with_hidden(output, hidden)
        if layer in self.outputs:
            self.outputs[layer] = with_hidden(output, hidden.clone())  # later blocks may write in place
        return output

    def _stand_in(self, block: nn.Module, forward: Callable[..., Any]) -> None:
        if "forward" in vars(block):  # accelerate keeps its device hooks there
            self.callback(setattr, block, "forward", block.forward)
        else:
            self.callback(delattr, block, "forward")
        block.forward = forward
