"""Times each paradigm whole, through the command, on a small model with random weights.

Such a model costs little, as any does on a fast GPU, so the time outside it shows. That leaves out Python's start and
the imports. Random weights fail the first rung, and their replies run to the limit.
"""

import argparse
import io
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from random_models import SMALL, random_llama
from transformers import AutoTokenizer

from introcheck.backends.hf.executor.fork_replay import Executor
from introcheck.backends.hf.subject import ModelSubject
from introcheck.cli import main as command
from introcheck.paradigms.registry import PARADIGMS

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
SHAPE = SMALL | {"hidden_size": 64, "intermediate_size": 128}


@contextmanager
def time_in_the_model() -> Iterator[list[float]]:
    """The seconds of each call of the executor, and of each fine-tune."""
    spent: list[float] = []

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            started = time.perf_counter()
            found = method(*arguments)
            spent.append(time.perf_counter() - started)
            return found

        return call

    with ExitStack() as stack:
        for owner, name in ((Executor, "_attempt"), (ModelSubject, "fine_tune")):
            stack.enter_context(patch.object(owner, name, timed(getattr(owner, name))))
        yield spent


def audit(model: Path, name: str, budget: str) -> str:
    config = model.parent / "config.toml"
    config.write_text(f'[{name}]\nencoder = ""' if hasattr(PARADIGMS[name].settings, "encoder") else "")
    options = ["--only", name, "--budget", budget, "--config", str(config), "--out", str(model.parent / name)]
    with time_in_the_model() as spent, redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        started = time.perf_counter()
        status = command(["audit", str(model), *options])
        seconds = time.perf_counter() - started
    outside = seconds - sum(spent)
    return f"{name:23}{seconds:8.1f}{outside:10.1f}{outside / seconds:8.0%}{'  failed' * bool(status)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paradigms", nargs="*", default=list(PARADIGMS))
    parser.add_argument("--budget", default="quick")
    given, tokenizer = parser.parse_args(), AutoTokenizer.from_pretrained(TOKENIZER)
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model")
        random_llama(SHAPE | {"vocab_size": len(tokenizer)}, "cpu", torch.float32).save_pretrained(model)
        tokenizer.save_pretrained(model)
        print("paradigm                seconds   outside   share")
        for name in given.paradigms:
            print(audit(model, name, given.budget), flush=True)


if __name__ == "__main__":
    main()
