"""Logits in float32 from a head in half precision, without a float32 copy of its weights."""

from contextlib import nullcontext

import torch
from accelerate.utils import align_module_device, has_offloaded_params
from torch import Tensor, nn

from .ranks import rows_of, whole

LIKELIEST = 8  # tokens that are also computed again, since they decide a sample and the sum of all


def is_rounding(head: nn.Module) -> bool:
    """A head that is quantised, or has an adapter, has no one matrix to take rows from."""
    return type(head) is nn.Linear and head.weight.dtype in (torch.bfloat16, torch.float16)


def in_float32(tokens: list[int], head: nn.Linear, inputs: tuple[Tensor, ...], rounded: Tensor) -> Tensor:
    """As a forward hook. Any scale or cap that the model then applies works on these logits."""
    logits = rounded.float().flatten(0, -2)
    likeliest = logits.topk(min(LIKELIEST, logits.shape[-1])).indices
    columns, places = torch.cat([likeliest.new_tensor(tokens), likeliest.flatten()]).unique(return_inverse=True)
    with align_module_device(head) if has_offloaded_params(head) else nullcontext():
        weights = rows_of(head.weight, columns).float()
        bias = None if head.bias is None else whole(head.bias).to(columns.device)[columns].to(weights)
    exact = nn.functional.linear(inputs[0].flatten(0, -2).to(weights), weights, bias).to(logits.device)
    # A row takes only these tokens and its own likeliest, or its sum would depend on the rest of its batch.
    own = torch.cat([places[: len(tokens)].expand(len(logits), -1), places[len(tokens) :].view_as(likeliest)], dim=1)
    taken = torch.zeros_like(exact, dtype=torch.bool).scatter_(1, own, True)
    logits[:, columns] = torch.where(taken, exact, logits[:, columns])
    return logits.view(rounded.shape)
