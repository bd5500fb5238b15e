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
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from methods import GENERATING, OWN, PEERS, STEERED, Sweep
from random_models import LLAMA_8B, offline_tokenizer, random_llama
from transformers import AutoModelForCausalLM, AutoTokenizer

LAYERS, SECONDS = 6, 20
RANDOM_8B, LARGE_VOCABULARY = "random-llama-8b", 128_000
PUBLISHED_GRID = 6 * 5 * 500  # the least that Singh et al. 2026 ran: layers, strengths, and answers for each pair


def make_sweep(given: argparse.Namespace) -> Sweep:
    dtype = getattr(torch, given.dtype)
    if given.model == RANDOM_8B:
        model, tokenizer = random_llama(LLAMA_8B, given.device, dtype), offline_tokenizer()
    else:
        model = AutoModelForCausalLM.from_pretrained(given.model, dtype=dtype).to(given.device)
        tokenizer = AutoTokenizer.from_pretrained(given.model)
    if given.sampled:  # the cost of a sample grows with the vocabulary
        model.resize_token_embeddings(LARGE_VOCABULARY, mean_resizing=False)
    layers = [int((index + 0.5) * model.config.num_hidden_layers / LAYERS) for index in range(LAYERS)]
    vectors = np.random.default_rng(0).standard_normal((given.vectors, model.config.hidden_size), dtype=np.float32)
    return Sweep(model, tokenizer, layers, vectors, given.batch, temperature=float(given.sampled))


def matrix_rates(sweep: Sweep) -> dict[str, float]:
    """Operations a second by each kernel: the best of many products of 2,048 states with a block's widest weight."""
    weight = sweep.model.get_decoder().layers[0].mlp.up_proj.weight
    states = torch.randn(2048, weight.shape[1]).to(weight)
    kernels = {"torch's default": lambda: states @ weight.T}
    if weight.is_cpu and torch.backends.mkldnn.is_available():
        kernels["oneDNN"] = lambda: torch.ops.mkldnn._linear_pointwise(states, weight, None, "none", [], "")
    return {name: 2 * len(states) * weight.numel() / least_seconds(kernel) for name, kernel in kernels.items()}


def least_seconds(kernel: Callable[[], torch.Tensor]) -> float:
    best, until = np.inf, time.perf_counter() + 2
    while (started := time.perf_counter()) < until:
        for _ in range(4):
            product = kernel()
        product[0, 0].item()
        best = min(best, (time.perf_counter() - started) / 4)
    return best


def needed_operations(sweep: Sweep) -> float:
    """The blocks' weights times the prompt once, and times each trial's steered tokens above its layer."""
    blocks = sweep.model.get_decoder().layers
    above = sum(len(blocks) - 1 - layer for layer in sweep.layers)
    passes = sweep.ids().shape[1] * len(blocks) + STEERED * len(sweep.vectors) * above
    return 2 * passes * sum(weight.numel() for weight in blocks[0].parameters())


@torch.no_grad()
def measure(given: argparse.Namespace) -> dict[str, Any]:
    sweep, method = make_sweep(given), (OWN | GENERATING | PEERS)[given.measure]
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
    return facts | {"reached": needed_operations(sweep) / seconds, "rates": matrix_rates(sweep)}


def in_process(python: str, method: str, *more: str) -> dict[str, Any]:
    command = [python, __file__, *sys.argv[1:], "--measure", method, *more]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


def table(given: argparse.Namespace, methods: Sequence[str], vectors: int) -> dict[str, dict[str, Any]]:
    """The first method is ours. Answers are compared with the last one's."""
    pythons = {method: given.peers if method in PEERS else sys.executable for method in methods}
    found = {name: in_process(python, name, "--vectors", str(vectors)) for name, python in pythons.items() if python}
    (ours, *_, reference), trials = found.values(), LAYERS * vectors
    print(f"\n{trials:,} trials of {ours['tokens']} tokens, the last {STEERED} steered")
    print(f"method              seconds  trials/s  times ours     GB  largest gap from {list(found)[-1]}")
    for method, each in found.items():
        gap = np.abs(np.subtract(each["answers"], reference["answers"])).max()
        figures = each["seconds"], trials / each["seconds"], each["seconds"] / ours["seconds"], each["gigabytes"], gap
        print("{:19}{:8.1f}{:10.1f}{:12.2f}{:7.2f}  {:.0e}".format(method, *figures), flush=True)
    return found


def sampled_replies() -> None:
    """Each library draws its own noise, so the replies are not compared."""
    print(f"\nSampled replies, with a vocabulary of {LARGE_VOCABULARY:,}")
    for method in GENERATING:
        found = in_process(sys.executable, method, "--sampled")
        seconds, tokens = found["seconds"], np.count_nonzero(found["answers"])
        print(f"{method:19}{seconds:8.1f} s{tokens / seconds:10.1f} tokens a second", flush=True)


def compare(given: argparse.Namespace) -> None:
    print(
        f"{given.model}: torch {torch.__version__}, {given.dtype} on {given.device}, {torch.get_num_threads()} threads"
    )
    small = table(given, ["introcheck", "copied_cache", *PEERS, "batched_hooks"], given.vectors)
    large = table(given, ["introcheck", "without_onednn", "copied_cache"], 10 * given.vectors)
    if "nnsight" in small:  # it shares nothing between batches, so its time is in proportion to the trials
        ratio = 10 * small["nnsight"]["seconds"] / large["introcheck"]["seconds"]
        print(f"nnsight at its pace above: {ratio:.1f} times ours")
    for kernel in large["introcheck"]["rates"]:
        rate = max(each["rates"][kernel] for each in (*small.values(), *large.values()))
        shares = (found["introcheck"]["reached"] / rate for found in (small, large))
        print("Of {:,.0f} GFLOP/s by {} we reach {:.0%}, and {:.0%} at ten times".format(rate / 1e9, kernel, *shares))
    table(given, list(GENERATING), given.vectors)
    sampled_replies()
    grid = PUBLISHED_GRID * small["batched_hooks"]["seconds"] / (LAYERS * given.vectors)
    seconds = seconds_to_a_verdict(given)
    print(f"\nThe full grid, at the pace of batched hooks above: {grid:,.0f} s, or {grid / seconds:.0f} times that")


def seconds_to_a_verdict(given: argparse.Namespace) -> float:
    import introcheck as ic

    sweep, started = make_sweep(given), time.perf_counter()
    run = ic.audit(ic.load(sweep.model, tokenizer=sweep.tokenizer), only=["steering"], stop_early=True)
    seconds = time.perf_counter() - started
    print(f"\nsteering with --stop-early: {run.findings[0].verdict}, after {run.computed:,} trials and {seconds:.0f} s")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct", help=f"or {RANDOM_8B}")
    parser.add_argument("--peers", metavar="PYTHON", help="of an environment with nnsight and steering-vectors")
    parser.add_argument("--vectors", type=int, default=32, help=f"for each of {LAYERS} layers")
    parser.add_argument("--batch", type=int, default=16, help="the other libraries' batch size")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--sampled", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.measure:
        print(json.dumps(measure(given)))
    else:
        compare(given)


if __name__ == "__main__":
    main()
