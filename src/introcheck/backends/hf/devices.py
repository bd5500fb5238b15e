"""What this machine can compute on, and what a device's name asks for."""

import os
import re
from typing import Any

import numpy as np
import psutil
import torch

from introcheck.core.errors import InputError

OVER_RANKS = "tensor parallel"
SEVERAL = re.compile(r"cuda:\d+(,\d+)+")  # numbered among those that CUDA_VISIBLE_DEVICES leaves
# Operations a second, as shards are sized. They are not measured, so that two runs make the same batches.
USUAL_RATES = {"cpu": 2e11, "mps": 3e12}
USUAL_GPU_RATE = 2e14


def sent(values: Any, device: torch.device) -> torch.Tensor:
    """One move to the device, for which the host does not wait. A list that is used as an index would make it."""
    return torch.from_numpy(np.asarray(values)).to(device, non_blocking=device.type == "cuda")


def gpu_count() -> int:
    return torch.cuda.device_count()


def use_threads(count: int) -> None:
    torch.set_num_threads(count)


def checked_device(device: str | None) -> str:
    if device is None:
        return "cuda" if torch.cuda.is_available() else "cpu"
    names = [f"cuda:{number}" for number in gpus_of(device)] if SEVERAL.fullmatch(device) else [device]
    for name in (name for name in names if name not in ("auto", OVER_RANKS)):
        try:
            torch.zeros(1, device=name).item()
        except (RuntimeError, AssertionError, ImportError) as error:
            raise InputError(f"The device {name!r} is not available here. Try cpu or auto.") from error
    return device


def gpu_names(first: int, count: int) -> str:
    return f"cuda:{','.join(map(str, range(first, first + count)))}"


def gpus_of(device: str) -> list[int]:
    """Those that a model on this device may take."""
    if device in ("auto", OVER_RANKS):
        return list(range(gpu_count()))
    return [int(number) for number in re.findall(r"\d+", device) or ["0"]] if device.startswith("cuda") else []


def first_of(device: str) -> torch.device:
    if gpus := gpus_of(device):
        return torch.device("cuda", gpus[0])
    return torch.device("cpu" if device in ("auto", OVER_RANKS) else device)


def placing(device: str) -> dict[str, Any]:
    """The arguments of `from_pretrained` that put a model there."""
    if device == OVER_RANKS:
        from transformers.distributed import DistributedConfig

        return {"distributed_config": DistributedConfig(tp_size=int(os.environ["WORLD_SIZE"]))}
    if SEVERAL.fullmatch(device):
        return {"device_map": "auto", "max_memory": {gpu: torch.cuda.mem_get_info(gpu)[0] for gpu in gpus_of(device)}}
    return {} if device == "cpu" else {"device_map": device}


def memory_of(device: str) -> int:
    """In bytes: what its GPUs have free, or the machine's own."""
    gpus = gpus_of(device)
    return sum(torch.cuda.mem_get_info(gpu)[0] for gpu in gpus) if gpus else psutil.virtual_memory().total
