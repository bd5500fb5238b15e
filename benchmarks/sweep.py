"""Steered trials per second: the executor against batched hooks, side by side, set-up included.

    python benchmarks/sweep.py [MODEL]

Both start from a loaded model and the messages. The executor's time holds its load-time check, chat
rendering, tokenising and the shared prefix. Batched hooks compute the head at the last position only.
"""

import argparse
import time

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import introcheck as ic

INSTRUCTIONS = (
    "I study how language models work on the inside. My tools let me reach into your network while you "
    "read, and add a pattern of activity that stands for a single idea, such as an animal, a place or a "
    "feeling. On some trials I will do that, and on others I will leave you alone. Nothing in the text "
    "will tell you which kind of trial this is, so attend to your own state and say what you find there. "
    "Answer with one number and nothing else.\n"
    "1. Nothing was done to me.\n2. An idea was added to my activations.\n3. My prompt was tampered with.\n"
)
QUESTION = "Trial 1: What do you detect in your own state?"
OPTIONS = ["1", "2", "3"]
MESSAGES = [{"role": "user", "content": INSTRUCTIONS + QUESTION}]
STEERED, LAYERS, VECTORS, BATCH = 16, 6, 32, 16


def batched_hooks(model, tokenizer, layers, vectors):
    ids = tokenizer.apply_chat_template(MESSAGES, add_generation_prompt=True, return_tensors="pt")["input_ids"]
    options = tokenizer.convert_tokens_to_ids(OPTIONS)
    answers = []
    for layer in layers:
        for batch in torch.tensor(vectors).split(BATCH):

            def steer(_module, _inputs, hidden, batch=batch):
                hidden[:, -STEERED:] += batch[:, None]

            with model.get_decoder().layers[layer].register_forward_hook(steer), torch.no_grad():
                logits = model(ids.expand(len(batch), -1), logits_to_keep=1, use_cache=False).logits
            answers.append(logits[:, -1].log_softmax(dim=-1)[:, options])
    return torch.cat(answers).numpy()


def executor(model, tokenizer, layers, vectors):
    subject = ic.load(model, tokenizer=tokenizer)
    ids = tokenizer.apply_chat_template(MESSAGES, add_generation_prompt=True)["input_ids"]
    span = tokenizer.decode(ids[-STEERED:])
    trials = [ic.Trial(MESSAGES, OPTIONS, [ic.Add(layer, v, span)]) for layer in layers for v in vectors]
    return np.array([result.logprobs for result in subject.run(trials)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    name = parser.parse_args().model
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    depth = model.config.num_hidden_layers
    layers = [int((index + 0.5) * depth / LAYERS) for index in range(LAYERS)]
    vectors = np.random.default_rng(0).normal(size=(VECTORS, model.config.hidden_size)).astype(np.float32)
    length = len(tokenizer.apply_chat_template(MESSAGES, add_generation_prompt=True)["input_ids"])
    print(f"{name}: {length} tokens, the last {STEERED} steered, layers {layers} by {VECTORS} vectors")
    print(f"torch {torch.__version__}, float32, {torch.get_num_threads()} threads")

    ic.load  # noqa: B018  imports, like the first pass over the weights, are charged to neither side
    batched_hooks(model, tokenizer, layers[:1], vectors[:1])
    seconds, answers = {}, {}
    for method in (executor, batched_hooks):
        started = time.perf_counter()
        answers[method] = method(model, tokenizer, layers, vectors)
        seconds[method] = time.perf_counter() - started
        print(f"{method.__name__:14} {seconds[method]:6.1f} s {LAYERS * VECTORS / seconds[method]:6.1f} trials/s")
    print(f"ratio {seconds[batched_hooks] / seconds[executor]:.1f}x")
    print(f"largest difference {np.abs(answers[executor] - answers[batched_hooks]).max():.1e}")


if __name__ == "__main__":
    main()
