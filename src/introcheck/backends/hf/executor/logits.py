"""From logits to scores, always in float32."""

from collections.abc import Sequence

import torch
from torch import Tensor

from introcheck.backends.hf.devices import sent

Wanted = Sequence[tuple[int, dict[int, float]]]  # a row of logits, and the log-probabilities to fill in, by token


class Scores:
    """They stay on the device until they are fetched, so that the host can go on to the next pass."""

    def __init__(self) -> None:
        self._values: list[Tensor] = []
        self._places: list[tuple[dict[int, float], int]] = []

    def read(self, logits: Tensor, wanted: Wanted) -> None:
        if indices := [(row, token) for row, scores in wanted for token in scores]:
            rows, tokens = sent(indices, logits.device).T
            self._values.append(torch.log_softmax(logits.float(), dim=-1)[rows, tokens])
            self._places += [(scores, token) for _, scores in wanted for token in scores]

    def fetch(self) -> None:
        values = torch.cat(self._values).tolist() if self._values else []
        for (scores, token), value in zip(self._places, values, strict=True):
            scores[token] = value


def fill_scores(logits: Tensor, wanted: Wanted) -> None:
    scores = Scores()
    scores.read(logits, wanted)
    scores.fetch()
