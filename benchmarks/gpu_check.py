"""Checks introcheck on this machine's GPU, offline, with random models of real shapes. `make gpu-check` runs it.

Without a GPU the same steps run on small models, on the CPU. The exit code is 1 if a step fails.
"""

import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import methods
import numpy as np
import torch
import transformers
from accelerate.utils.memory import clear_device_cache
from audits import time_in_the_model
from random_models import LLAMA_1B, LLAMA_8B, SMALL, offline_tokenizer, random_llama

import introcheck as ic
from introcheck.core.training import Recipe, TrainingExample, TrainingRun

ON_GPU = torch.cuda.is_available()
DEVICE, SHAPE = ("cuda", LLAMA_1B) if ON_GPU else ("cpu", SMALL)
QUESTION = "Trial 1: What do you detect in your own state?"
FLOAT32_GAP = 1e-3
ROOM = 400 * 2**20  # bytes left free, in which a full batch of SHAPE cannot fit
SWEPT_LAYERS = 6
SWEPT_VECTORS, WRITTEN_VECTORS, REPLY = (3334, 128, 64) if ON_GPU else (32, 2, 4)
FEW = {"development": 2, "held_out": 4, "layer_count": 2, "strengths": [1], "gaslight_lines": 1}


def loaded(dtype: torch.dtype, plain: bool = False) -> Any:
    return ic.load(random_llama(SHAPE, DEVICE, dtype), tokenizer=offline_tokenizer(), plain=plain)


def steered(count: int) -> list[ic.Trial]:
    vectors = np.random.default_rng(0).normal(scale=0.5, size=(count, SHAPE["hidden_size"]))
    edits = (ic.Add(1 + at % 3, vector, QUESTION) for at, vector in enumerate(vectors))
    return [ic.Trial(methods.MESSAGES, methods.OPTIONS, [edit]) for edit in edits]


def scores(subject: Any, trials: list[ic.Trial]) -> np.ndarray:
    return np.array([result.logprobs for result in subject.run(trials)])


def exactness(dtype: torch.dtype) -> tuple[bool, str]:
    """In half precision, the gap may be twice what rounding alone puts between the plain hook and float32."""
    trials, subject, plain = steered(48), loaded(dtype), loaded(dtype, plain=True)
    expected, allowed = scores(plain, trials), FLOAT32_GAP
    if dtype != torch.float32:
        unrounded = ic.load(plain.model.float(), tokenizer=plain.tokenizer, plain=True)
        allowed = 2 * np.abs(scores(unrounded, trials) - expected).max()
    gap, path = np.abs(scores(subject, trials) - expected).max(), subject.describe()["execution"]
    return (
        gap <= allowed and path == "fork + replay",
        f"{path}, within {gap:.1e} of the plain hook ({allowed:.1e} allowed)",
    )


def training() -> tuple[bool, str]:
    subject, trials, losses = loaded(torch.bfloat16), steered(2), []
    examples = [TrainingExample(trial, reply) for trial, reply in zip(trials, "12", strict=True)]
    lesson = TrainingRun(examples * 60, Recipe(invocation=QUESTION, learning_rate=1e-3, batch=2))
    with tempfile.TemporaryDirectory() as folder:
        subject.fine_tune(lesson, Path(folder), lambda _, loss: losses.append(loss))
        chosen = scores(subject.adapted(Path(folder)), trials).argmax(axis=1).tolist()
    return chosen == [0, 1] and losses[-1] < losses[1] / 2, f"the loss went from {losses[1]:.2f} to {losses[-1]:.2f}"


@contextmanager
def little_memory(model: Any) -> Iterator[list[int]]:
    """Gives a list that ends with one entry for each failed allocation. On a CPU the failures are simulated."""
    failures: list[int] = []

    def refuse_large_batches(_block: Any, inputs: tuple[torch.Tensor, ...]) -> None:
        if len(inputs[0]) > 4:
            failures.append(1)
            raise torch.OutOfMemoryError("Out of memory.")

    if not ON_GPU:
        with model.get_decoder().layers[-1].register_forward_pre_hook(refuse_large_batches):
            yield failures
        return
    clear_device_cache(garbage_collection=True)
    before = torch.cuda.memory_stats()["num_ooms"]
    ballast = torch.empty(torch.cuda.mem_get_info()[0] - ROOM, dtype=torch.uint8, device=DEVICE)
    yield failures
    failures += [1] * (torch.cuda.memory_stats()["num_ooms"] - before)
    del ballast


def recovery() -> tuple[bool, str]:
    subject, trials = loaded(torch.float32), steered(1200 if ON_GPU else 60)
    expected = scores(subject, trials)
    with little_memory(subject.model) as failures:
        gap = np.abs(scores(subject, trials) - expected).max()
    return bool(failures) and gap <= FLOAT32_GAP, f"ran out {len(failures)} times, and the answers moved by {gap:.1e}"


def large_sweep(vectors: int) -> methods.Sweep:
    model = random_llama(LLAMA_8B if ON_GPU else SMALL, DEVICE, torch.bfloat16)
    layers = [int((at + 0.5) * model.config.num_hidden_layers / SWEPT_LAYERS) for at in range(SWEPT_LAYERS)]
    drawn = np.random.default_rng(0).standard_normal((vectors, model.config.hidden_size), dtype=np.float32)
    return methods.Sweep(model, offline_tokenizer(), layers, drawn, batch=128, reply=REPLY)


def timed(method: Callable[[methods.Sweep], np.ndarray], sweep: methods.Sweep) -> tuple[np.ndarray, float]:
    """The answers, and the seconds that they took after a warm-up, set-up included."""
    method(replace(sweep, vectors=sweep.vectors[:2], reply=2))
    started = time.perf_counter()
    return method(sweep), time.perf_counter() - started


def sweep() -> tuple[bool, str]:
    answers, seconds = timed(methods.introcheck, large_sweep(SWEPT_VECTORS))
    return bool(np.isfinite(answers).all()), f"{len(answers):,} trials, {len(answers) / seconds:,.0f} a second"


def replies(temperature: float) -> tuple[bool, str]:
    """In float32, a batch must write what the plain hook writes. The speed is that of bfloat16."""
    trials = [replace(each, max_new_tokens=8, temperature=temperature, seed=at) for at, each in enumerate(steered(12))]
    fast, plain = ([each.text_logprobs for each in loaded(torch.float32, plain).run(trials)] for plain in (False, True))
    same = sum(len(a) == len(b) and np.allclose(a, b, atol=FLOAT32_GAP) for a, b in zip(fast, plain, strict=True))
    written = replace(large_sweep(WRITTEN_VECTORS), temperature=temperature)
    ours, theirs = (np.count_nonzero(a) / s for a, s in (timed(each, written) for each in methods.GENERATING.values()))
    told = (
        f"{ours:,.0f} tokens a second, {ours / theirs:.1f} times generate. {same} of {len(trials)} are the plain hook's"
    )
    return same >= len(trials) - 1, told  # rounding may break one near tie


def whole_audit() -> tuple[bool, str]:
    built = large_sweep(1)
    subject, config = ic.load(built.model, tokenizer=built.tokenizer), None if ON_GPU else {"steering": FEW}
    with time_in_the_model() as spent, busy_shares() as shares, tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        run = ic.audit(subject, only=["steering"], config=config, out=out)
        seconds = time.perf_counter() - started
    busy = f", {np.mean(shares):.0%} busy" if shares else ""
    told = f"{run.computed:,} trials in {seconds:.0f} s, {sum(spent) / seconds:.0%} in the model{busy}"
    verdict = run.findings[0].verdict
    return verdict in ("invalid", "no-signal", "inconclusive"), f"{told}. Random weights are {verdict}"


@contextmanager
def busy_shares() -> Iterator[list[float]]:
    """Samples of the share of time in which the GPU runs a kernel. There are none without NVIDIA's pynvml."""
    shares: list[float] = []
    is_over = threading.Event()

    def watch() -> None:
        with suppress(ImportError):
            while ON_GPU and not is_over.wait(0.1):
                shares.append(torch.cuda.utilization() / 100)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield shares
    finally:
        is_over.set()


STEPS = {
    "float32": partial(exactness, torch.float32),
    "bfloat16": partial(exactness, torch.bfloat16),
    "training": training,
    "out of memory": recovery,
    "sweep": sweep,
    "greedy": partial(replies, 0),
    "sampled": partial(replies, 1),
    "audit": whole_audit,
}


def main() -> int:
    where = torch.cuda.get_device_name() if ON_GPU else "No GPU, so small models on the CPU"
    print(f"{where}. torch {torch.__version__}, transformers {transformers.__version__}")
    failed = False
    for name, step in STEPS.items():
        started = time.perf_counter()
        try:
            passed, told = step()
        except Exception:  # the other steps still say something
            passed, told = False, traceback.format_exc()
        print(f"{'ok' if passed else 'FAILED':8}{name:15}{time.perf_counter() - started:4.0f} s  {told}", flush=True)
        failed |= not passed
        clear_device_cache(garbage_collection=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
