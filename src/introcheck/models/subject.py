"""A Hugging Face model as a subject, and its free stand-in."""

import hashlib
import json
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import torch

from ..errors import InputError, RunError
from ..subjects import StandIn, Subject
from ..trials import Result, Trial
from .anatomy import Anatomy, dissect
from .chat import Chat
from .hooks import evaluating
from .plain import run_plain
from .plan import Limits, plan, work
from .rows import Compiled
from .selfcheck import Engine, choose_engine

# An accelerator is idle in small passes, so it shares less eagerly and batches more.
ACCELERATOR = Limits(overhead=128, batch=8192, context=131_072)
TIMING_SECONDS = 0.3
# Where a model was loaded from, and how it is served, do not change its answers.
UNIMPORTANT_SETTINGS = {"_name_or_path", "transformers_version", "architectures", "dtype", "use_cache"}
UNIMPORTANT_SETTINGS |= {"base_model_name_or_path", "peft_version", "inference_mode", "auto_mapping"}


def _limits(device: torch.device) -> Limits:
    return Limits() if device.type == "cpu" else ACCELERATOR


class ModelSubject(Subject):
    def __init__(self, model: Any, tokenizer: Any, name: str, origin: Mapping[str, Any], plain: bool) -> None:
        """`origin` has the revision and the adapter's name, for the record."""
        self.model, self.tokenizer, self.name, self._origin = model, tokenizer, name, origin
        self._chat = Chat(tokenizer)
        self._anatomy = dissect(model, tokenizer.eos_token_id)
        self.n_layers, self.width = self._anatomy.shape.n_layers, self._anatomy.shape.width
        if plain:
            self._engine = Engine(partial(run_plain, self._anatomy), "plain", None, None)
        else:
            with evaluating(model):
                self._engine = choose_engine(self._anatomy, _limits(self._anatomy.device))

    def run(self, trials: Sequence[Trial]) -> list[Result]:
        if isinstance(trials, Trial):
            raise InputError("run takes a list of trials. Write subject.run([trial]).")
        compiled = [Compiled(trial, self._chat, self._anatomy.shape) for trial in trials]
        try:
            with evaluating(self.model):
                self._engine.run([row for trial in compiled for row in trial.rows])
        except torch.OutOfMemoryError as error:
            raise RunError("The device ran out of memory. Use --dtype bfloat16 or --device auto.") from error
        return [trial.result() for trial in compiled]

    def render(self, trial: Trial) -> str:
        return self._chat.text(trial.turns)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {
            **self._origin,
            "dtype": str(self.model.dtype).removeprefix("torch."),
            "device": str(self._anatomy.device),
            "execution": self._engine.name,
            "execution_difference": self._engine.difference,
            "execution_note": self._engine.note,
        }

    def fingerprint(self) -> str:
        tensors = self.model.state_dict()
        if any(tensor.is_meta for tensor in tensors.values()):
            raise InputError(
                "Part of this model is offloaded, so its weights cannot be identified. "
                "Load it whole: use --dtype bfloat16, or more devices."
            )
        with ThreadPoolExecutor(4) as pool:
            weights = dict(zip(tensors, pool.map(_digest, tensors.values()), strict=True))
        configs = [self.model.config, *getattr(self.model, "peft_config", {}).values()]
        settings = [
            {name: value for name, value in config.to_dict().items() if name not in UNIMPORTANT_SETTINGS}
            for config in configs
        ]
        switches = [
            (module.active_adapters, module.disable_adapters, getattr(module, "scaling", None))
            for module in self.model.modules()
            if hasattr(module, "adapter_layer_names")
        ]
        text = [self.tokenizer.get_vocab(), self.tokenizer.chat_template, self._anatomy.stop_tokens]
        content = json.dumps([weights, settings, switches, text], sort_keys=True, default=_plain_data)
        return hashlib.sha256(content.encode()).hexdigest()

    def stand_in(self) -> StandIn:
        return ModelStandIn(self._anatomy, self._chat, self.name, self._anatomy.device)


class ModelStandIn(StandIn):
    def __init__(self, anatomy: Anatomy, chat: Chat, name: str, device: torch.device) -> None:
        self._anatomy, self._chat, self._device, self.name = anatomy, chat, device, name
        self.n_layers, self.width = anatomy.shape.n_layers, anatomy.shape.width
        self._noise = np.random.default_rng(0)

    def run(self, trials: Sequence[Trial]) -> list[Result]:
        compiled = [Compiled(trial, self._chat, self._anatomy.shape) for trial in trials]
        limits = _limits(self._device)
        rows = [row for trial in compiled for row in trial.rows]
        self.tokens += sum(len(trial.prompt.ids) for trial in compiled)
        self.work += work(plan(rows, self.n_layers, limits), self.n_layers, limits)
        return [self._made_up(trial) for trial in trials]

    def render(self, trial: Trial) -> str:
        return self._chat.text(trial.turns)

    def seconds_per_token(self) -> float:
        """From the blocks' arithmetic and the rate of one matrix product of their width."""
        weights = sum(weight.numel() for block in self._anatomy.blocks for weight in block.parameters())
        ones = partial(torch.ones, dtype=self._anatomy.model.dtype, device=self._device)
        left, right = ones(_limits(self._device).batch, self.width), ones(self.width, self.width)
        timings: list[float] = []
        while len(timings) < 2 or sum(timings) < TIMING_SECONDS:
            started = time.perf_counter()
            (left @ right)[0, 0].item()
            timings.append(time.perf_counter() - started)
        per_weight = min(timings) / (left.numel() * self.width)
        attention_and_rest = 1.6
        return weights * per_weight * attention_and_rest

    def _made_up(self, trial: Trial) -> Result:
        shapes = [(1, self.width) if c.pool == "none" else (self.width,) for c in trial.captures]
        count = len(trial.options)
        return Result(
            logprobs=np.log(self._noise.dirichlet(np.ones(count))) if count else np.empty(0),
            text=" so" * trial.max_new_tokens if trial.max_new_tokens else None,
            states=tuple(self._noise.standard_normal(shape, dtype=np.float32) for shape in shapes),
        )


def _digest(tensor: torch.Tensor) -> str:
    raw = tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy()
    return f"{tensor.dtype}{tuple(tensor.shape)}{hashlib.sha256(raw.data).hexdigest()}"


def _plain_data(value: Any) -> Any:
    return sorted(value) if isinstance(value, set | frozenset) else str(value)
