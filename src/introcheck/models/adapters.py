"""PEFT adapters put on a model that stays as it was."""

import copy
import warnings
from typing import Any

from torch import nn
from transformers.utils import cached_file

from ..errors import InputError, first_line
from ..training import ADAPTER_WEIGHTS


def sharing_weights(model: nn.Module) -> Any:
    """A second set of modules over the same memory, since PEFT rewires the model that it is given."""
    shared: dict[int, Any] = {id(buffer): buffer for buffer in model.buffers()}
    for weight in model.parameters():
        ordinary = type(weight) is nn.Parameter
        shared[id(weight)] = nn.Parameter(weight.data, requires_grad=False) if ordinary else weight
    return copy.deepcopy(model, shared)


def with_adapter(network: Any, adapter: str) -> Any:
    from peft import PeftModel

    try:
        cached_file(adapter, ADAPTER_WEIGHTS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{adapter!r} holds no {ADAPTER_WEIGHTS}. Give a folder written by PEFT's save_pretrained."
        ) from error
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", message=".*missing adapter keys")
            warnings.filterwarnings("ignore", message=".*lora_bias=True")  # it only rules out merging
            return PeftModel.from_pretrained(network, adapter)
    except Exception as error:
        raise InputError(
            f"The adapter {adapter!r} does not fit this model: {first_line(error)}. "
            "Give the model that it was trained on."
        ) from error
