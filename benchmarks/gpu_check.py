"""Checks introcheck on this machine's GPU, offline, with random models of real shapes. `make gpu-check` runs it.

Without a GPU the same steps run on small models, on the CPU. The exit code is 1 if a step fails.
"""

import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import methods
import numpy as np
import torch
import transformers
from accelerate.utils.memory import clear_device_cache
from random_models import LLAMA_1B, LLAMA_8B, SMALL, offline_tokenizer, random_llama

import introcheck as ic
from introcheck.core.training import Recipe, TrainingExample, TrainingRun

ON_GPU = torch.cuda.is_available()
DEVICE, SHAPE = ("cuda", LLAMA_1B) if ON_GPU else ("cpu", SMALL)
QUESTION = "Trial 1: What do you detect in your own state?"
FLOAT32_GAP = 1e-3
ROOM = 400 * 2**20  # bytes left free, in which a full batch of SHAPE cannot fit
SWEPT_LAYERS, SWEPT_VECTORS, AIM = 6, 3334 if ON_GPU else 32, "20,000 trials in 30 s on an H100"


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


def tiny_audit() -> tuple[bool, str]:
    config = {"steering": {"development": 2, "held_out": 4, "layer_count": 2, "strengths": [1], "gaslight_lines": 1}}
    run = ic.audit(loaded(torch.bfloat16), only=["steering"], config=config)
    verdict = run.findings[0].verdict
    return verdict in (
        "invalid",
        "no-signal",
        "inconclusive",
    ), f"{run.computed:,} trials, and random weights are {verdict}"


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


def sweep() -> tuple[bool, str]:
    model = random_llama(LLAMA_8B if ON_GPU else SMALL, DEVICE, torch.bfloat16)
    layers = [int((at + 0.5) * model.config.num_hidden_layers / SWEPT_LAYERS) for at in range(SWEPT_LAYERS)]
    vectors = np.random.default_rng(0).standard_normal((SWEPT_VECTORS, model.config.hidden_size), dtype=np.float32)
    started = time.perf_counter()
    answers = methods.introcheck(methods.Sweep(model, offline_tokenizer(), layers, vectors, 0))
    told = f"{len(answers):,} trials in {time.perf_counter() - started:.1f} s, set-up included"
    return bool(np.isfinite(answers).all()), told + f". The aim is {AIM}" * ON_GPU


STEPS = {
    "float32": partial(exactness, torch.float32),
    "bfloat16": partial(exactness, torch.bfloat16),
    "audit": tiny_audit,
    "training": training,
    "out of memory": recovery,
    "sweep": sweep,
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
