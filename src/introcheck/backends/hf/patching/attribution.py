"""Attribution patching: one backward pass estimates the effect of patching each head and MLP."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from introcheck.backends.hf.anatomy import Anatomy
from introcheck.backends.hf.executor.sizing import limits_for
from introcheck.backends.hf.gradients import Differentiable
from introcheck.backends.hf.hooks import frozen
from introcheck.backends.hf.memory import halving, kept_for_gradients
from introcheck.backends.hf.rows import Row, Tap
from introcheck.core.trials import Array
from .donors import Attributed

MOST_KEPT = 2 * 2**30  # bytes of activations that a batch keeps for its backward pass


def attribute(
    anatomy: Anatomy, run: Callable[[Sequence[Row]], None], wanted: Mapping[int, Attributed]
) -> dict[int, Array]:
    """A map of blocks by parts for each. Its trial's scores are filled on the way."""
    if not wanted:
        return {}
    passes = Differentiable(anatomy, [each.row for each in wanted.values()])
    waiting = sorted(wanted, key=lambda index: passes.start(wanted[index].row) - len(wanted[index].row.tokens))

    def next_maps(size: int) -> Array:
        return _maps(anatomy, run, passes, [wanted[index] for index in waiting[:size]])

    maps: dict[int, Array] = {}
    most_tokens = limits_for(anatomy, anatomy.device).batch // 2
    with frozen(anatomy.model):
        with kept_for_gradients(anatomy.model) as kept:  # the longest goes alone, and shows what one takes
            found = next_maps(1)
        width = len(wanted[waiting[0]].row.tokens) - passes.start(wanted[waiting[0]].row)
        size = max(min(most_tokens // width, MOST_KEPT // max(sum(kept.values()), 1)), 1)
        while True:
            maps |= zip(waiting, found, strict=False)
            if not (waiting := waiting[len(found) :]):
                return maps
            size, found = halving(size, next_maps)


def _maps(
    anatomy: Anatomy, run: Callable[[Sequence[Row]], None], passes: Differentiable, batch: list[Attributed]
) -> Array:
    rows, donors = [each.row for each in batch], []
    for each in batch:  # tapped a batch at a time, since every hook point of every token is large
        end, length = len(each.donor.tokens), len(each.row.tokens) - each.start
        taps = [Tap(point.layer, end - length, end, point) for point in anatomy.hook_points]
        donors.append(replace(each.donor, taps=taps))
    run(donors)
    with torch.enable_grad(), passes.hooks(rows) as hooks:
        hooks.trace()
        scores = iter(passes.logprobs(rows, hooks))
        total = torch.stack([_log_odds(each, scores) for each in batch]).sum()
        gradients = torch.autograd.grad(total, list(hooks.traced.values()), materialize_grads=True)
    maps = np.zeros((len(batch), anatomy.shape.n_layers, anatomy.shape.n_heads + 1), np.float32)
    for number, ((point, traced), gradient) in enumerate(zip(hooks.traced.items(), gradients, strict=True)):
        own, slope = (t.detach().float().cpu().reshape(len(batch), -1, t.shape[-1]).numpy() for t in (traced, gradient))
        for index, (each, donor) in enumerate(zip(batch, donors, strict=True)):
            theirs = donor.taps[number].states()
            start = own.shape[1] - hooks.stop + each.start - passes.start(each.row)
            where = (index, slice(start, start + len(theirs)))
            change = ((theirs - own[where]) * slope[where]).sum(axis=0)
            if point.mlp:
                maps[index, point.layer, -1] = change.sum()
            else:
                maps[index, point.layer, :-1] = change.reshape(anatomy.shape.n_heads, -1).sum(axis=1)
    return maps


def _log_odds(each: Attributed, scores: Iterator[Tensor]) -> Tensor:
    scored = {(at, token): next(scores) for at, tokens in each.row.scores.items() for token in tokens}
    for row in each.trial.rows:
        for at, tokens in row.scores.items():
            tokens.update({token: scored[at, token].item() for token in tokens})
    last = len(each.trial.prompt.ids) - 1

    def logprob(ids: tuple[int, ...]) -> Tensor:
        return torch.stack([scored[at, token] for at, token in enumerate(ids, last)]).sum()

    options = [torch.stack([logprob(ids) for ids in option]).logsumexp(0) for option in each.trial.options]
    chosen = options.pop(each.option)
    return chosen - torch.stack(options).logsumexp(0) if options else chosen
