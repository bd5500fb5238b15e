"""From logits to scores and sampled tokens, always in float32."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from introcheck.backends.hf.rows import Row

GUMBEL_RANGE = 19.5  # from the least draw that a positive float32 gives, -2.8, to the greatest, 16.6


def fill_scores(logits: Tensor, wanted: Sequence[tuple[int, dict[int, float]]]) -> None:
    """Fill each dictionary with the log-probabilities of its tokens, from that row of `logits`."""
    if not wanted:
        return
    rows = [index for index, scores in wanted for _ in scores]
    tokens = [token for _, scores in wanted for token in scores]
    values = iter(torch.log_softmax(logits.float(), dim=-1)[rows, tokens].tolist())
    for _, scores in wanted:
        for token in scores:
            scores[token] = next(values)


def extend(row: Row, logits: Tensor, stop_tokens: frozenset[int]) -> bool:
    """Add the next token to the row's reply, and say whether the reply goes on."""
    if row.temperature == 0:
        token = int(logits.argmax())
    else:
        # Gumbel noise from the row's seed and the step alone. A reply does not depend on its batch, and
        # two prompts with one seed give the same reply except where they change the model's mind.
        uniform = np.random.default_rng([row.seed, len(row.generated)]).random(len(logits), dtype=np.float32)
        scaled = logits.float().cpu().numpy() / np.float32(row.temperature)
        within_reach = np.flatnonzero(~(scaled < scaled.max() - GUMBEL_RANGE))  # NaN stays, and is found later
        gumbel = -torch.from_numpy(uniform[within_reach]).log().neg().log()
        token = int(within_reach[(scaled[within_reach] + gumbel.numpy()).argmax()])
    if token in stop_tokens:
        return False
    row.generated.append(token)
    row.generated_logprobs.append(float(logits.float().log_softmax(dim=-1)[token]))
    return len(row.generated) < row.max_new_tokens
