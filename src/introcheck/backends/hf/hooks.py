"""Every hook and replaced `forward` that is ever put on a model. All are gone when the `with` block ends."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor, nn

from introcheck.core.errors import InputError
from introcheck.core.trials import Ablate, Edit, Replace, Scale, Turn
from .anatomy import Anatomy
from .head import in_float32, is_rounding
from .rows import EMBEDDING, HookPoint, Overwrite, Placed, Row, Tap

Site = int | HookPoint  # a block's output, or a place inside it


def hidden_of(output: Any) -> Tensor:
    """A block returns its hidden states bare, or first in a tuple."""
    return output[0] if isinstance(output, tuple | list) else output


def with_hidden(output: Any, hidden: Tensor) -> Any:
    return type(output)([hidden, *output[1:]]) if isinstance(output, tuple | list) else hidden


def _edited(states: Tensor, edit: Edit) -> Tensor:
    vector = states.new_tensor(edit.vector)
    if isinstance(edit, Replace):
        return vector
    if isinstance(edit, Scale):
        return states * vector
    if isinstance(edit, Ablate):
        return states - (states @ vector)[:, None] * states.new_tensor(edit.along)
    moved = states + vector
    if isinstance(edit, Turn):
        before, after = (each.float().norm(dim=-1, keepdim=True) for each in (states, moved))
        return moved * (before / after.clamp(min=1e-12)).to(moved.dtype)
    return moved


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


@contextmanager
def frozen(model: nn.Module) -> Iterator[None]:
    """A weight that could take a gradient makes its layer keep its input."""
    free = [weight for weight in model.parameters() if weight.requires_grad]
    try:
        for weight in free:
            weight.requires_grad_(False)
        yield
    finally:
        for weight in free:
            weight.requires_grad_()


class Hooks(ExitStack):
    """What is done to the model in one forward pass over positions `start` to `stop`.

    Blocks above `top` compute nothing.
    """

    def __init__(self, anatomy: Anatomy, start: int, stop: int, top: int | None = None) -> None:
        super().__init__()
        self._anatomy, self.start, self.stop, self._top = anatomy, start, stop, top
        self._edits: dict[Site, list[tuple[int, slice, Placed]]] = defaultdict(list)
        self._taps: dict[Site, list[tuple[int, slice, Tap]]] = defaultdict(list)
        self._hooked: set[Site] = set()
        self.traced: dict[HookPoint, Tensor] = {}
        self.outputs: dict[int, Any] = {}

    def __enter__(self) -> Self:
        top, blocks = self._top, self._anatomy.blocks
        if top is not None and top + 1 < len(blocks):
            self.record(top)
            for block in blocks[top + 1 :]:
                self._replace_forward(block, lambda *_, **__: self.outputs[top])
        return self

    def apply(self, index: int, path: Row, readers: Sequence[Row]) -> None:
        """Row `index` of the batch takes the edits of `path`, and fills the taps of `readers`."""
        for placed in path.edits:
            if where := self._overlap(placed.start, placed.stop):
                site = placed.edit.point if isinstance(placed.edit, Overwrite) else placed.edit.layer
                self._edits[site].append((index, where, placed))
                self._watch(site)
        for tap in (tap for row in readers for tap in row.taps):
            if where := self._overlap(tap.start, tap.stop):
                self._taps[tap.point or tap.layer].append((index, where, tap))
                self._watch(tap.point or tap.layer)

    def trace(self) -> None:
        """Keep what passes every hook point in `traced`, so that gradients can be taken there."""
        for point in self._anatomy.hook_points:
            self.traced[point] = torch.empty(0)
            self._watch(point)

    def record(self, layer: int) -> None:
        """Keep the block's whole output in `outputs`."""
        self.outputs[layer] = None
        self._watch(layer)

    def replay(self, layer: int, output: Any) -> None:
        """Blocks up to `layer` compute nothing, and that one returns `output`."""
        for block in self._anatomy.blocks[: layer + 1]:
            self._replace_forward(block, lambda *_, **__: output)

    def narrow_head(self, rows: list[int], columns: list[int]) -> None:
        """The head sees only these states, so the logits come back as one row of them."""

        def gather(_: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            return (inputs[0][rows, columns][None], *inputs[1:])

        self.enter_context(self._anatomy.head.register_forward_pre_hook(gather))

    def exact_logits(self, tokens: Iterable[int]) -> None:
        """A head in half precision rounds its logits to steps of an eighth or so. These tokens' are computed again."""
        if is_rounding(self._anatomy.head):
            again = partial(in_float32, sorted(set(tokens)))
            self.enter_context(self._anatomy.head.register_forward_hook(again))

    def narrow_last_block(self, rows: list[int], columns: list[int]) -> None:
        """After its attention, the last block computes only these states, unless something else looks at it."""
        last = len(self._anatomy.blocks) - 1
        hook_points = [
            point for point in (HookPoint(last, False), HookPoint(last, True)) if point in self._anatomy.hook_points
        ]
        if self._hooked.isdisjoint([last, *hook_points]):
            for point in hook_points:
                self._narrow(self._anatomy.hook_points[point], rows or [0], columns or [0])

    def _narrow(self, module: nn.Module, rows: list[int], columns: list[int]) -> None:
        whole = module.forward

        def forward(states: Tensor, *rest: Any, **options: Any) -> Any:
            output = whole(states[rows, columns][None], *rest, **options)
            spread = hidden_of(output).new_zeros(*states.shape[:2], hidden_of(output).shape[-1])
            spread[rows, columns] = hidden_of(output).reshape(len(rows), -1)
            return with_hidden(output, spread)

        self._replace_forward(module, forward)

    def _overlap(self, start: int, stop: int) -> slice | None:
        start, stop = max(start, self.start), min(stop, self.stop)
        return slice(start - self.start, stop - self.start) if start < stop else None

    def _watch(self, site: Site) -> None:
        if site in self._hooked:
            return
        self._hooked.add(site)
        if isinstance(site, HookPoint):
            module = self._anatomy.hook_points[site]
        else:
            module = self._anatomy.embedding if site == EMBEDDING else self._anatomy.blocks[site]
        if isinstance(site, HookPoint) and not site.mlp:  # the heads are apart only in what goes into their output map
            self.enter_context(module.register_forward_pre_hook(lambda _, inputs: self._visit(site, inputs)))
        else:  # first in line, so that the library's own recording hooks see the edit
            self.enter_context(module.register_forward_hook(lambda _, __, out: self._visit(site, out), prepend=True))

    def _visit(self, site: Site, output: Any) -> Any:
        hidden = hidden_of(output).clone() if site in self._edits or site in self.traced else hidden_of(output)
        if hidden.ndim > 3:
            raise InputError(
                "This model's blocks pass on several streams of states, so an edit has no one place. Choose another."
            )
        # Counted from the end, because prompt tuning puts virtual tokens in front. OPT's MLP has no batch axis.
        length = self.stop - self.start
        ours = hidden.view(-1, length, hidden.shape[-1]) if hidden.ndim == 2 else hidden[:, -length:]
        for index, where, placed in self._edits.get(site, ()):
            if isinstance(placed.edit, Overwrite):
                self._overwrite(ours[index, where], placed.edit, self.start + where.start - placed.start)
            else:
                ours[index, where] = _edited(ours[index, where].clone(), placed.edit)
        for index, where, tap in self._taps.get(site, ()):
            piece = ours[index, where].to("cpu", torch.float32, copy=True)
            tap.pieces[self.start + where.start] = piece.numpy()
        if isinstance(site, HookPoint) and site in self.traced:
            self.traced[site] = hidden.requires_grad_()
            hidden = hidden.clone()  # the model may write in place
        elif isinstance(site, int) and site in self.outputs:
            self.outputs[site] = with_hidden(output, hidden.clone())  # later blocks may write in place
        return with_hidden(output, hidden)

    def _overwrite(self, states: Tensor, patch: Overwrite, skipped: int) -> None:
        values = states.new_tensor(patch.values[skipped : skipped + len(states)])
        states = states[: len(values)]  # the rest is padding
        if patch.point.mlp:
            states.copy_(values)
        else:
            by_head = (self._anatomy.shape.n_heads, -1)
            states.unflatten(1, by_head)[:, patch.heads] = values.unflatten(1, by_head)[:, patch.heads]

    def _replace_forward(self, block: nn.Module, forward: Callable[..., Any]) -> None:
        if "forward" in vars(block):  # accelerate keeps its device hooks there
            self.callback(setattr, block, "forward", block.forward)
        else:
            self.callback(delattr, block, "forward")
        block.forward = forward
