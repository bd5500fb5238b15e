"""A Llama made of given weights, in which norms do nothing and positions next to nothing."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from os.path import commonprefix

import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

from introcheck.core.trials import Array

# A norm divides by the root of the mean square plus epsilon. With so large an epsilon, it is a constant.
NORM_WEIGHT = 1e6
CHAT_TEMPLATE = (
    "<|start|>{% for message in messages %}<|{{ message.role }}|>{{ message.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)


def llama(
    name: str, weights: Mapping[str, Array], head_size: int, turn: float, context: int, end: int
) -> LlamaForCausalLM:
    """The first pair of each head's dimensions turns by `turn` radians a token, and the other pairs by far less."""
    tokens, width = weights["lm_head.weight"].shape
    config = LlamaConfig(
        vocab_size=tokens,
        hidden_size=width,
        intermediate_size=len(weights["model.layers.0.mlp.up_proj.weight"]),
        num_hidden_layers=sum(key.endswith("up_proj.weight") for key in weights),
        num_attention_heads=len(weights["model.layers.0.self_attn.q_proj.weight"]) // head_size,
        head_dim=head_size,
        attention_bias=True,
        mlp_bias=True,
        rms_norm_eps=NORM_WEIGHT**2,
        rope_parameters={"rope_type": "linear", "factor": 1 / turn, "rope_theta": 1e30},
        max_position_embeddings=context,
        bos_token_id=None,
        eos_token_id=end,
        name_or_path=name,
    )
    with torch.random.fork_rng(devices=[]):
        model = LlamaForCausalLM(config)
    norms = {key: torch.full_like(value, NORM_WEIGHT) for key, value in model.state_dict().items() if "norm" in key}
    model.load_state_dict(norms | {key: torch.tensor(value) for key, value in weights.items()})
    return model.eval()


def phrase_tokenizer(vocabulary: Sequence[str], end: str) -> PreTrainedTokenizerFast:
    """Each entry of `vocabulary` is one token, and the first stands for all other text."""
    backend = Tokenizer(models.WordLevel({text: index for index, text in enumerate(vocabulary)}, vocabulary[0]))
    phrase = _longest_of([text for text in vocabulary if not re.fullmatch(r" ?\w+", text)])
    backend.pre_tokenizer = pre_tokenizers.Split(Regex(rf"{phrase}|(?: (?!{phrase}))?\w+"), "isolated")
    backend.decoder = decoders.Fuse()
    return PreTrainedTokenizerFast(tokenizer_object=backend, eos_token=end, chat_template=CHAT_TEMPLATE)


def _longest_of(phrases: Sequence[str]) -> str:
    """A pattern that branches where the phrases do. To try thousands in turn would take longer than the network."""
    branches = []
    for _, group in groupby(sorted(filter(None, phrases)), key=itemgetter(0)):
        alike = list(group)
        start = commonprefix(alike)  # noqa: RUF071  they are no paths
        branches.append(re.escape(start) + _longest_of([each.removeprefix(start) for each in alike]))
    return f"(?:{'|'.join(branches)}){'?' if '' in phrases else ''}" if branches else ""
