"""What this machine can compute on."""

import torch


def gpu_count() -> int:
    return torch.cuda.device_count()


def use_threads(count: int) -> None:
    torch.set_num_threads(count)
