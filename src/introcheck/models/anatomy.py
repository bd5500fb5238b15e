"""The parts of a causal language model, found by structure."""

import inspect
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from ..errors import InputError
from .rows import NEVER, Shape


@dataclass(frozen=True)
class Anatomy:
    model: Any  # what is called: the PEFT wrapper, where there is one
    blocks: list[nn.Module]
    embedding: nn.Module
    head: nn.Module
    shape: Shape
    arguments: frozenset[str]  # of the forward pass
    stop_tokens: frozenset[int]
    stable_length: int  # past this, positions are encoded by the sequence's length, so nothing is shared

    @property
    def device(self) -> torch.device:
        device = next(self.embedding.parameters()).device
        return torch.device("cpu") if device.type == "meta" else device  # offloaded weights


def dissect(model: Any, eos_token: int | None) -> Anatomy:
    base = model.get_base_model() if hasattr(model, "get_base_model") else model
    config = base.config.get_text_config()
    head = base.get_output_embeddings()
    if head is None or getattr(config, "is_encoder_decoder", False):
        raise InputError(f"{type(base).__name__} is not a causal language model. Load one with AutoModelForCausalLM.")
    adapter = getattr(model, "active_peft_config", None)
    ends = getattr(getattr(base, "generation_config", None), "eos_token_id", None)
    ends = [eos_token, *(ends if isinstance(ends, list) else [ends])]
    return Anatomy(
        model=model,
        blocks=_blocks(base, config.num_hidden_layers),
        embedding=base.get_input_embeddings(),
        head=head,
        shape=Shape(
            n_layers=config.num_hidden_layers,
            width=config.hidden_size,
            window=getattr(config, "max_position_embeddings", None),
            invocation=tuple(getattr(adapter, "alora_invocation_tokens", None) or ()),
        ),
        arguments=frozenset(inspect.signature(type(base).forward).parameters),
        stop_tokens=frozenset(token for token in ends if token is not None),
        stable_length=_stable_length(config),
    )


def _blocks(model: Any, count: int) -> list[nn.Module]:
    # The decoder's own children come first: a vision tower can have as many blocks.
    decoder = model.get_decoder()
    for candidates in (decoder.children(), decoder.modules()):
        lists = [part for part in candidates if isinstance(part, nn.ModuleList) and len(part) == count]
        if len(lists) == 1:
            return list(lists[0])
    raise InputError(
        f"{type(model).__name__} does not hold one list of {count} decoder blocks. "
        "Pass the text decoder alone, with its language-model head."
    )


def _stable_length(config: Any) -> int:
    rope = getattr(config, "rope_parameters", None) or {}
    limits = [NEVER]
    for kind in [rope, *(value for value in rope.values() if isinstance(value, dict))]:
        if kind.get("rope_type") == "longrope":
            limits.append(kind["original_max_position_embeddings"])
        elif "dynamic" in str(kind.get("rope_type")):
            limits.append(config.max_position_embeddings)
    return int(min(limits))
