"""PEFT adapters put on a model that stays as it was."""

import copy
import warnings
from pathlib import Path
from typing import Any

from torch import nn
from transformers.utils import cached_file

from introcheck.core.errors import InputError, first_line
from introcheck.core.training import ADAPTER_FILES, ADAPTER_WEIGHTS

FIRST = "default"  # PEFT's name for a lone adapter


def sharing_weights(model: nn.Module) -> Any:
    """A second set of modules over the same memory, since PEFT rewires the model that it is given."""
    shared: dict[int, Any] = {id(buffer): buffer for buffer in model.buffers()}
    for weight in model.parameters():
        ordinary = type(weight) is nn.Parameter
        shared[id(weight)] = nn.Parameter(weight.data, requires_grad=False) if ordinary else weight
    return copy.deepcopy(model, shared)


def form_of(model: nn.Module) -> tuple[str, ...]:
    """Equal for two fine-tunes whose adapters sit in the same places, whatever their ranks and weights."""
    return tuple(model.state_dict())


def adapter_files(adapter: str) -> dict[str, bytes]:
    return {name: _file(adapter, name).read_bytes() for name in ADAPTER_FILES}


def _file(adapter: str, name: str) -> Path:
    try:
        return Path(cached_file(adapter, name))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{adapter!r} holds no {name}. Give a folder written by PEFT's save_pretrained.") from error


def with_adapter(network: Any, adapter: str) -> Any:
    """On a network that has adapters already, the changes to each weight add up."""
    from peft import PeftModel

    _file(adapter, ADAPTER_WEIGHTS)
    name = next_name(network)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", message=".*missing adapter keys")
            warnings.filterwarnings("ignore", message=".*lora_bias=True")  # it only rules out merging
            if name == FIRST:
                return PeftModel.from_pretrained(network, adapter)
            if missing := network.load_adapter(adapter, name).missing_keys:
                raise ValueError(f"it lacks {missing[0]}")
            return also_active(network, name)
    except Exception as error:
        raise InputError(
            f"The adapter {adapter!r} does not fit this model: {first_line(error)}. "
            "Give the model that it was trained on."
        ) from error


def next_name(network: Any) -> str:
    """For one more adapter on this network."""
    present = getattr(network, "peft_config", {})
    if present and not (hasattr(network, "get_base_model") and all(c.peft_type == "LORA" for c in present.values())):
        raise InputError(
            "Only a LoRA that PEFT loaded can carry a second adapter. Merge this one into the weights first."
        )
    return f"stacked{len(present)}" if present else FIRST


def also_active(network: Any, name: str) -> Any:
    network.base_model.set_adapter(list(dict.fromkeys([*network.active_adapters, name])))
    return network.requires_grad_(False).eval()
