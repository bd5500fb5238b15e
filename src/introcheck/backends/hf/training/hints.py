"""A second loss, which asks one block's state to show the kind of each example.

To pick the numbered option that fits a state, a model must both notice the state and find the option.
Either alone earns nothing, so plain training waits hundreds of steps for the two to meet by luck.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from introcheck.core.training import TrainingRun

SHARPNESS = 30.0  # logits for each unit of cosine: the kind comes to take about a fifth of the state's length


class Hints:
    """Each kind has a fixed random direction. They are no part of the adapter."""

    def __init__(self, training: TrainingRun, width: int) -> None:
        self.kinds = 1 + max((example.hint for example in training.examples if example.hint is not None), default=-1)
        drawn = torch.randn(width, self.kinds, generator=torch.Generator().manual_seed(training.recipe.seed))
        self._directions = normalize(drawn, dim=0)

    def loss(self, states: Tensor, spans: Sequence[slice], hints: Sequence[int | None]) -> Tensor:
        """The mean over each row's span of tokens, and then over the rows."""
        logits = SHARPNESS * normalize(states.float(), dim=-1) @ self._directions.to(states.device)
        wanted = torch.full(logits.shape[:2], -100, device=states.device)
        for row, span, hint in zip(wanted, spans, hints, strict=True):
            if hint is not None:
                row[span] = hint
        losses = cross_entropy(logits.transpose(1, 2), wanted, reduction="none")
        return (losses.sum(dim=1) / (wanted >= 0).sum(dim=1).clamp(min=1)).mean()
