"""Checks and prices a model's trials without running them. It needs the architecture, not the weights."""

import time
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from ..subjects import StandIn
from ..trials import Result, Trial
from .anatomy import Anatomy
from .chat import Chat
from .plan import limits_for, plan, work
from .rows import Compiled

TIMING_SECONDS = 0.3


class ModelStandIn(StandIn):
    def __init__(self, anatomy: Anatomy, chat: Chat, name: str, device: torch.device) -> None:
        self._anatomy, self._chat, self._device, self.name = anatomy, chat, device, name
        self.n_layers, self.width = anatomy.shape.n_layers, anatomy.shape.width
        self._noise = np.random.default_rng(0)

    def run(self, trials: Sequence[Trial]) -> list[Result]:
        compiled = [Compiled(trial, self._chat, self._anatomy.shape) for trial in trials]
        limits = limits_for(self._device.type)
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
        left, right = ones(limits_for(self._device.type).batch, self.width), ones(self.width, self.width)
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
