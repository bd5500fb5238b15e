"""What a step of training minimises: a reply's surprise, a state's error, or the group-relative objective."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity

from introcheck.backends.hf.gradients import Differentiable
from introcheck.backends.hf.hooks import hidden_of
from introcheck.backends.hf.memory import halving
from introcheck.backends.hf.rows import Row
from introcheck.core.training import TrainingRun
from .hints import Hints

CLIP, KL_WEIGHT = 0.2, 0.01


class Objective:
    """Training examples are named by their places in the training run."""

    def __init__(self, training: TrainingRun, rows: Sequence[Row], passes: Differentiable, width: int) -> None:
        self._training, self._rows, self._passes, self._hints = training, rows, passes, Hints(training, width)
        self.reference: list[Tensor] = []  # each example's log-probabilities, under the reference adapter
        self.sampler: list[Tensor] = []  # and under the adapter that wrote the replies

    def losses(self, places: Sequence[int]) -> tuple[Tensor, Tensor]:
        """Summed over the examples: the loss to show, and the one to minimise."""
        first = self._training.examples[places[0]]
        if first.state is None and first.advantage is None:
            return self._surprise(places)
        loss = self._group_relative(places) if first.state is None else self._state_error(places)
        return loss, loss

    @torch.no_grad()
    def all_logprobs(self) -> list[Tensor]:
        places = range(len(self._rows))

        def in_batches(size: int) -> list[Tensor]:
            return [each for start in places[::size] for each in self._logprobs(places[start : start + size])]

        return halving(self._training.recipe.batch, in_batches)[1]

    def _logprobs(self, places: Sequence[int]) -> Sequence[Tensor]:
        rows = [self._rows[place] for place in places]
        with self._passes.hooks(rows) as hooks:
            return list(self._passes.logprobs(rows, hooks).split([len(row.scores) for row in rows]))

    def _surprise(self, places: Sequence[int]) -> tuple[Tensor, Tensor]:
        rows, passes, layer = [self._rows[place] for place in places], self._passes, self._training.recipe.hint_layer
        with passes.hooks(rows) as hooks:
            if self._hints.kinds:
                hooks.record(layer)
            loss = -passes.logprobs(rows, hooks).sum()
        if not self._hints.kinds:
            return loss, loss
        spans = [slice(row.frozen - passes.start(row), len(row.tokens) - passes.start(row)) for row in rows]
        kinds = [self._training.examples[place].hint for place in places]
        return loss, loss + len(rows) * self._hints.loss(hidden_of(hooks.outputs[layer]), spans, kinds).to(loss.device)

    def _state_error(self, places: Sequence[int]) -> Tensor:
        """The squared distance between unit vectors."""
        rows, layer = [self._rows[place] for place in places], max(self._training.recipe.layers)
        with self._passes.hooks(rows, top=layer) as hooks:
            hooks.record(layer)
            self._passes.logprobs(rows, hooks)
        ends = [min(row.scores) - self._passes.start(row) for row in rows]
        states = hidden_of(hooks.outputs[layer])[range(len(rows)), ends].float()
        wanted = states.new_tensor(np.array([self._training.examples[place].state for place in places]))
        return (2 - 2 * cosine_similarity(states, wanted)).sum()

    def _group_relative(self, places: Sequence[int]) -> Tensor:
        """GRPO (Shao et al. 2024): a clipped ratio and an estimate of the KL divergence, averaged over each reply."""
        losses = []
        for place, now in zip(places, self._logprobs(places), strict=True):
            advantage, ratio = self._training.examples[place].advantage or 0.0, (now - self.sampler[place]).exp()
            gain = torch.minimum(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
            gap = self.reference[place] - now
            losses.append((KL_WEIGHT * (gap.exp() - gap - 1) - gain).mean())
        return torch.stack(losses).sum()
