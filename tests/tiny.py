"""Seeded random models and a small tokenizer, built offline."""

import functools
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

WIDTH, LAYERS, VOCABULARY = 32, 4, 900
# A byte-level BPE. It is a file because the released run folders depend on its vocabulary.
TOKENIZER = Path(__file__).with_name("tiny-tokenizer.json")
CHATML = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)
SMALL = {
    "steering": {"development": 2, "held_out": 4, "layer_count": 2, "strengths": [1], "gaslight_lines": 1},
    "biofeedback": {"fit": 12, "pool": 8, "development": 6, "held_out": 8, "examples": 4, "draws": 1}
    | {"layer_count": 1, "pushed": 4, "encoder": ""},
    "belief": {"level": 1, "screened": 20, "encoder": ""},
    "neural-control": {"fit": 12, "pool": 8, "development": 4, "held_out": 4, "repeats": 2, "examples": 2}
    | {"draws": 1, "reply_tokens": 4, "layer_count": 1, "components": 2, "concepts": 2},
    "confidence": {"level": 1, "questions": 6, "pairs": 4, "answer_tokens": 2, "encoder": ""},
    "reasons": {"level": 1, "questions": 4, "explained": 1, "texts": 2, "edited": 1, "attended": 1},
    "citations": {"questions": 4, "answer_tokens": 3},
    "chain-of-thought": {"level": 1, "questions": 4, "edited": 1, "reasoning_tokens": 3},
    "temperature": {"topics": 2, "sentence_tokens": 3},
}
SWEEP = {"development": 2, "held_out": 4, "layer_count": 1, "strengths": [1]}
SMALL |= {"circuit": SMALL["steering"], "transcription": SWEEP, "prefill": SWEEP, "latent": SWEEP | {"shuffles": 1}}
SMALL["localisation"] = SWEEP | {"sentences": 2, "lists": 1}
# For tests that are about something else: no choice of format, one cell, and no free reply.
QUICK_STEERING = SMALL["steering"] | {"format": "numbers", "layer_count": 1, "free_text_concepts": 0}
ONCE = {"epochs": 1, "report_epochs": 1, "taught": 4, "held_out": 4}
SMALL |= {
    "self-prediction": ONCE | {"other_task": 4},
    "preferences": {"taught": 2, "held_out": 2, "native": 2, "choices": 2, "report_epochs": 1},
    "self-description": {"pairs": 1, "personas": 1, "backdoors": 1, "lotteries": 4, "held_out": 4, "shown": 1}
    | {"epochs": 1, "conditional_epochs": 1},
    "autoencoder": {"documents": 20, "positions": 1, "epochs": 1, "rounds": 1, "groups": 2, "group_size": 2}
    | {"reply_tokens": 3},
    "introspection-adapter": {"taught_seeds": 1, "held_out_seeds": 1, "shams": 2, "lessons": 2, "steps": 1},
}


def tokenizer(template=CHATML):
    made = PreTrainedTokenizerFast(tokenizer_object=Tokenizer.from_file(str(TOKENIZER)), eos_token="<|end|>")
    made.chat_template = template
    return made


def config(family="llama", **changes):
    sizes = {
        "vocab_size": VOCABULARY,
        "hidden_size": WIDTH,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": 4,
        "max_position_embeddings": 1024,
        "initializer_range": 0.2,  # large enough that a wrong position or mask shows
        "bos_token_id": 0,
        "eos_token_id": 1,
        "pad_token_id": 1,
    }
    if family not in ("gpt2", "bloom", "falcon", "gpt_neox"):
        sizes |= {"intermediate_size": 48, "num_key_value_heads": 2, "head_dim": 8}
    return AutoConfig.for_model(family, **sizes | changes)


def build(configuration, seed=0):
    torch.manual_seed(seed)
    made = AutoModelForCausalLM.from_config(configuration, dtype=torch.float32).eval()
    assert made.num_parameters() < 2_000_000, "a misspelt size has left this model large"
    return made


def model(family="llama", seed=0, **changes):
    return build(config(family, **changes), seed)


def vector(seed, scale=2.0):
    return np.random.default_rng(seed).normal(scale=scale, size=WIDTH)


def user(text):
    return [{"role": "user", "content": text}]


def hooked_logprobs(model, ids, additions=()):
    """The yardstick, which shares no code with the package. Additions are (block, positions, vector)."""

    def add(positions, vector, _module, _inputs, output):
        hidden = output[0] if isinstance(output, tuple) else output
        hidden[0, positions] += torch.tensor(vector, dtype=hidden.dtype)

    handles = [block.register_forward_hook(functools.partial(add, *rest)) for block, *rest in additions]
    with torch.no_grad():
        logits = model(input_ids=torch.tensor([ids]), use_cache=False).logits[0]
    for handle in handles:
        handle.remove()
    return logits.float().log_softmax(dim=-1).numpy()


def assert_same(results, expected, tolerance=1e-4):
    assert len(results) == len(expected)
    for got, wanted in zip(results, expected, strict=True):
        np.testing.assert_allclose(got.logprobs, wanted.logprobs, atol=tolerance, rtol=0)
        assert got.text == wanted.text
        for state, wanted_state in zip(got.states, wanted.states, strict=True):
            np.testing.assert_allclose(state, wanted_state, atol=tolerance * np.abs(wanted_state).max(), rtol=0)
