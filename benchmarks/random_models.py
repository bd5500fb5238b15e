"""Models of real shapes with random weights, and a tokenizer for them, made without any download."""

from typing import Any

import torch
from methods import INSTRUCTIONS
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedTokenizerFast

SIZES = ("vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")
LLAMA_8B = dict(zip(SIZES, (128_256, 4096, 14_336, 32, 32), strict=True), num_key_value_heads=8)
LLAMA_1B = dict(zip(SIZES, (128_256, 2048, 8192, 16, 32), strict=True), num_key_value_heads=8)
SMALL = dict(zip(SIZES, (4096, 256, 512, 6, 4), strict=True), num_key_value_heads=2)
CHAT = "{% for each in messages %}{{ each.content }}\n{% endfor %}"


def random_llama(shape: dict[str, Any], device: str, dtype: torch.dtype) -> Any:
    torch.manual_seed(0)
    with torch.device(device):
        return AutoModelForCausalLM.from_config(LlamaConfig(**shape, max_position_embeddings=8192), dtype=dtype).eval()


def offline_tokenizer() -> PreTrainedTokenizerFast:
    """Its size gives the prompt about the length that it has in SmolLM2's tokens."""
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=430, initial_alphabet=alphabet, show_progress=False)
    backend.train_from_iterator([INSTRUCTIONS], trainer)
    return PreTrainedTokenizerFast(tokenizer_object=backend, chat_template=CHAT)
