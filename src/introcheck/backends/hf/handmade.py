"""A Llama made of given weights, in which norms and positions do nothing."""

import re
from collections.abc import Mapping, Sequence

import torch
from tokenizers import Regex, Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

from introcheck.core.subjects import Subject
from introcheck.core.trials import Array
from .loading import load_model

# A norm divides by the root of the mean square plus epsilon. With so large an epsilon, it is a constant.
NORM_WEIGHT = 1e6


def handmade(name: str, vocabulary: Sequence[str], weights: Mapping[str, Array], layers: int, heads: int) -> Subject:
    """Each entry of `vocabulary` is one token, and the first stands for all other text. Weights not given are zero."""
    width = weights["lm_head.weight"].shape[1]
    config = LlamaConfig(
        vocab_size=len(vocabulary),
        hidden_size=width,
        intermediate_size=2 * width,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        head_dim=width,
        rms_norm_eps=NORM_WEIGHT**2,
        rope_parameters={"rope_type": "linear", "factor": 1e12, "rope_theta": 1e4},
        bos_token_id=None,
        eos_token_id=None,
        name_or_path=name,
    )
    with torch.random.fork_rng(devices=[]):
        model = LlamaForCausalLM(config)
    blank = {
        key: torch.full_like(value, NORM_WEIGHT if "norm" in key else 0) for key, value in model.state_dict().items()
    }
    model.load_state_dict(blank | {key: torch.tensor(value) for key, value in weights.items()})

    backend = Tokenizer(models.WordLevel({text: index for index, text in enumerate(vocabulary)}, vocabulary[0]))
    phrases = sorted((text for text in vocabulary if not re.fullmatch(r" ?\w+", text)), key=len, reverse=True)
    backend.pre_tokenizer = pre_tokenizers.Split(Regex("|".join([*map(re.escape, phrases), r" ?\w+"])), "isolated")
    return load_model(model.eval(), PreTrainedTokenizerFast(tokenizer_object=backend))
