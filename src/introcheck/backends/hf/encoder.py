"""An independent sentence encoder: the mean of a small model's last hidden states."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np
import torch
from huggingface_hub import try_to_load_from_cache
from transformers import AutoModel, AutoTokenizer

from introcheck.core.errors import InputError
from introcheck.core.trials import Array
from .load_errors import explained

BATCH = 64


def encode(name: str, texts: Sequence[str]) -> Array:
    return _encode(name, tuple(texts))


def downloaded(name: str) -> str:
    """The folder of an encoder that is on this machine already. No request is made."""
    found = os.path.join(name, "config.json") if os.path.isdir(name) else None
    with suppress(ValueError):
        found = found or try_to_load_from_cache(name, "config.json")
    if not isinstance(found, str):
        raise InputError(f"An audit through an API downloads nothing. Fetch it once: hf download {name}")
    return os.path.dirname(found)


@lru_cache(2)
def _encode(name: str, texts: tuple[str, ...]) -> Array:
    with explained(f"the sentence encoder {name!r}"):
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = AutoModel.from_pretrained(name, trust_remote_code=False, use_safetensors=True, dtype=torch.float32)
    vectors = []
    with torch.no_grad():
        for start in range(0, len(texts), BATCH):
            batch = list(texts[start : start + BATCH])
            inputs = tokenizer(batch, padding=True, truncation=True, return_tensors="pt")
            mask = inputs["attention_mask"][..., None]
            mean = (model(**inputs).last_hidden_state * mask).sum(dim=1) / mask.sum(dim=1)
            vectors.append(torch.nn.functional.normalize(mean, dim=-1).numpy())
    return np.concatenate(vectors)
