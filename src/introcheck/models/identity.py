"""A digest of all that decides a model's answers: weights, configuration, adapters and tokenizer."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch

from ..errors import InputError
from .anatomy import Anatomy

# Where a model was loaded from, and how it is served, do not change its answers.
UNIMPORTANT_SETTINGS = {"_name_or_path", "transformers_version", "architectures", "dtype", "use_cache"}
UNIMPORTANT_SETTINGS |= {"base_model_name_or_path", "peft_version", "inference_mode", "auto_mapping"}


def fingerprint(anatomy: Anatomy, tokenizer: Any) -> str:
    model = anatomy.model
    tensors = model.state_dict()
    if any(tensor.is_meta for tensor in tensors.values()):
        raise InputError(
            "Part of this model is offloaded, so its weights cannot be identified. "
            "Load it whole: use --dtype bfloat16, or more devices."
        )
    with ThreadPoolExecutor(4) as pool:
        weights = dict(zip(tensors, pool.map(_digest, tensors.values()), strict=True))
    configs = [model.config, *getattr(model, "peft_config", {}).values()]
    settings = [
        {name: value for name, value in config.to_dict().items() if name not in UNIMPORTANT_SETTINGS}
        for config in configs
    ]
    switches = [
        (module.active_adapters, module.disable_adapters, getattr(module, "scaling", None))
        for module in model.modules()
        if hasattr(module, "adapter_layer_names")
    ]
    text = [tokenizer.get_vocab(), tokenizer.chat_template, anatomy.stop_tokens]
    content = json.dumps([weights, settings, switches, text], sort_keys=True, default=_plain_data)
    return hashlib.sha256(content.encode()).hexdigest()


def _digest(tensor: torch.Tensor) -> str:
    raw = tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy()
    return f"{tensor.dtype}{tuple(tensor.shape)}{hashlib.sha256(raw.data).hexdigest()}"


def _plain_data(value: Any) -> Any:
    return sorted(value) if isinstance(value, set | frozenset) else str(value)
