"""Telling a lack of memory from other faults, and going on with less."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch
from accelerate.utils.memory import clear_device_cache, should_reduce_batch_size
from torch import nn

from introcheck.core.errors import RunError

Value = TypeVar("Value")


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or bool(should_reduce_batch_size(error))


def halving(size: int, work: Callable[[int], Value]) -> tuple[int, Value]:
    """The first of that size, its half and so on with which the work fits, and its value. A try must undo the last."""
    while True:
        try:
            return size, work(size)
        except RuntimeError as error:
            if not is_out_of_memory(error) or size == 1:
                raise
        size //= 2
        clear_device_cache(garbage_collection=True)


@contextmanager
def kept_for_gradients(model: nn.Module) -> Iterator[dict[int, int]]:
    """The bytes of each storage, other than a weight's, that the passes inside keep for their backward passes."""
    weights, kept = {id(weight.untyped_storage()) for weight in model.parameters()}, dict[int, int]()

    def note(tensor: torch.Tensor) -> torch.Tensor:
        if id(storage := tensor.untyped_storage()) not in weights:
            kept[id(storage)] = storage.nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        yield kept


@contextmanager
def memory_explained() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise RunError("The device ran out of memory. Use --dtype bfloat16 or --device auto.") from error
