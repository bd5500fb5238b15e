"""The processes that hold one model between them, and messages from the first to the others."""

import os
from datetime import timedelta
from functools import cache
from typing import Any

import torch
from torch import Tensor, distributed, nn

PATIENCE = timedelta(days=30)  # the first may analyse, or wait for a judge, while the others wait for it


def is_first() -> bool:
    _messages()
    return bool(distributed.get_rank() == 0)


def told(message: Any = None) -> Any:
    """Every rank calls this, and gets the first one's message."""
    held = [message]
    distributed.broadcast_object_list(held, src=0, group=_messages())
    return held[0]


@cache
def _messages() -> Any:
    if not distributed.is_initialized():
        if torch.cuda.is_available():
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        distributed.init_process_group("nccl" if torch.cuda.is_available() else "gloo", timeout=timedelta(hours=2))
    return distributed.new_group(backend="gloo", timeout=PATIENCE)


def ranks_of(model: Any) -> int:
    """How many processes share its weights."""
    return next((weight.device_mesh.size() for weight in model.parameters() if hasattr(weight, "device_mesh")), 1)


def whole(tensor: Any) -> Any:
    """Every rank must ask, and in the same order."""
    return tensor.full_tensor() if hasattr(tensor, "full_tensor") else tensor


def rows_of(weight: Any, rows: Tensor) -> Any:
    """Of a matrix that may be sliced between the ranks."""
    if not hasattr(weight, "device_mesh"):
        return weight[rows.to(weight.device)]
    from torch.distributed.tensor import DTensor

    return whole(nn.functional.embedding(DTensor.from_local(rows, weight.device_mesh), weight))


def mean_over_ranks(tensor: Tensor) -> Tensor:
    distributed.all_reduce(tensor)
    return tensor / distributed.get_world_size()
