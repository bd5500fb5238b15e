"""Steered trials per second, by introcheck and by other libraries, set-up included. `make benchmark` runs every row.

Each method runs in a process of its own, after a warm-up on two trials, and again until 20 seconds have passed.
introcheck's time holds its load-time check, chat rendering, tokenising and the shared prefix.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import time
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from methods import INSTRUCTIONS, OWN, PEERS, STEERED, Sweep
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig, PreTrainedTokenizerFast

LAYERS, SECONDS = 6, 20
RANDOM_8B = "random-llama-8b"
LLAMA_8B = {"vocab_size": 128_256, "hidden_size": 4096, "intermediate_size": 14_336, "num_hidden_layers": 32}
LLAMA_8B |= {"num_attention_heads": 32, "num_key_value_heads": 8, "max_position_embeddings": 8192}


def offline_tokenizer() -> PreTrainedTokenizerFast:
    """Its size gives the prompt about the length that it has in SmolLM2's tokens."""
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=430, initial_alphabet=alphabet, show_progress=False)
    backend.train_from_iterator([INSTRUCTIONS], trainer)
    return PreTrainedTokenizerFast(tokenizer_object=backend, chat_template="{{ messages[0].content }}\n")


def make_sweep(given: argparse.Namespace) -> Sweep:
    dtype = getattr(torch, given.dtype)
    if given.model == RANDOM_8B:
        torch.manual_seed(0)
        with torch.device(given.device):
            model = AutoModelForCausalLM.from_config(LlamaConfig(**LLAMA_8B), dtype=dtype).eval()
        tokenizer = offline_tokenizer()
    else:
        model = AutoModelForCausalLM.from_pretrained(given.model, dtype=dtype).to(given.device)
        tokenizer = AutoTokenizer.from_pretrained(given.model)
    layers = [int((index + 0.5) * model.config.num_hidden_layers / LAYERS) for index in range(LAYERS)]
    vectors = np.random.default_rng(0).standard_normal((given.vectors, model.config.hidden_size), dtype=np.float32)
    return Sweep(model, tokenizer, layers, vectors, given.batch)


def matrix_rate(sweep: Sweep) -> float:
    """Operations a second: the best of many products of 2,048 states with a block's widest weight."""
    weight = sweep.model.get_decoder().layers[0].mlp.up_proj.weight
    states, best, until = torch.randn(2048, weight.shape[1]).to(weight), np.inf, time.perf_counter() + 3
    while (started := time.perf_counter()) < until:
        for _ in range(4):
            product = states @ weight.T
        product[0, 0].item()
        best = min(best, (time.perf_counter() - started) / 4)
    return 2 * len(states) * weight.numel() / best


def needed_operations(sweep: Sweep) -> float:
    """The blocks' weights times the prompt once, and times each trial's steered tokens above its layer."""
    blocks = sweep.model.get_decoder().layers
    above = sum(len(blocks) - 1 - layer for layer in sweep.layers)
    passes = sweep.ids().shape[1] * len(blocks) + STEERED * len(sweep.vectors) * above
    return 2 * passes * sum(weight.numel() for weight in blocks[0].parameters())


@torch.no_grad()
def measure(given: argparse.Namespace) -> dict[str, Any]:
    sweep, method = make_sweep(given), (OWN | PEERS)[given.measure]
    method(replace(sweep, layers=sweep.layers[:1], vectors=sweep.vectors[:2]))
    timings: list[float] = []
    while sum(timings) < SECONDS:
        started = time.perf_counter()
        answers = method(sweep)
        timings.append(time.perf_counter() - started)
    seconds = statistics.median(timings)
    on_gpu = sweep.model.device.type == "cuda"
    peak = torch.cuda.max_memory_allocated() if on_gpu else 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    facts = {"tokens": sweep.ids().shape[1], "seconds": seconds, "gigabytes": peak / 1e9, "answers": answers.tolist()}
    return facts | {"reached": needed_operations(sweep) / seconds, "rate": matrix_rate(sweep)}


def in_process(python: str, method: str, *more: str) -> dict[str, Any]:
    command = [python, __file__, *sys.argv[1:], "--measure", method, *more]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


def compare(given: argparse.Namespace) -> None:
    pythons = dict.fromkeys(OWN, sys.executable) | (dict.fromkeys(PEERS, given.peers) if given.peers else {})
    found = {method: in_process(python, method) for method, python in pythons.items()}
    tenfold = in_process(sys.executable, "introcheck", "--vectors", str(10 * given.vectors))
    ours, trials = found["introcheck"], LAYERS * given.vectors
    print(f"{given.model}: {trials:,} trials of {ours['tokens']} tokens, the last {STEERED} steered")
    print(f"torch {torch.__version__}, {given.dtype} on {given.device}, {torch.get_num_threads()} threads")
    print("method            seconds  trials/s  times ours     GB  largest gap from batched hooks")
    for method, each in found.items():
        gap = np.abs(np.subtract(each["answers"], found["batched_hooks"]["answers"])).max()
        figures = each["seconds"], trials / each["seconds"], each["seconds"] / ours["seconds"], each["gigabytes"], gap
        print("{:17}{:8.1f}{:10.1f}{:12.2f}{:7.2f}  {:.0e}".format(method, *figures))
    print(f"Ten times the trials: {tenfold['seconds']:.1f} s and {tenfold['gigabytes']:.2f} GB")
    rate = max(each["rate"] for each in (*found.values(), tenfold))
    shares = ours["reached"] / rate, tenfold["reached"] / rate
    print("Of {:,.0f} GFLOP/s in matrix products we reach {:.0%}, and {:.0%} at ten times".format(rate / 1e9, *shares))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct", help=f"or {RANDOM_8B}")
    parser.add_argument("--peers", metavar="PYTHON", help="of an environment with nnsight and steering-vectors")
    parser.add_argument("--vectors", type=int, default=32, help=f"for each of {LAYERS} layers")
    parser.add_argument("--batch", type=int, default=16, help="the other libraries' batch size")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.measure:
        print(json.dumps(measure(given)))
    else:
        compare(given)


if __name__ == "__main__":
    main()
