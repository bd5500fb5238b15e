"""The reference and the fallback: one hooked forward pass over each whole row, with nothing shared."""

from collections.abc import Sequence

import torch
from torch import Tensor

from introcheck.backends.hf.anatomy import Anatomy
from introcheck.backends.hf.hooks import Hooks
from introcheck.backends.hf.rows import Row
from .logits import extend, fill_scores


def run_plain(anatomy: Anatomy, rows: Sequence[Row]) -> None:
    for row in rows:
        logits = _logits(anatomy, row, [*row.scores, len(row.tokens) - 1])
        fill_scores(logits, list(enumerate(row.scores.values())))
        while row.max_new_tokens and extend(row, logits[-1], anatomy.stop_tokens):
            logits = _logits(anatomy, row, [len(row.tokens) + len(row.generated) - 1])


def _logits(anatomy: Anatomy, row: Row, positions: list[int]) -> Tensor:
    ids = torch.tensor([[*row.tokens, *row.generated]], device=anatomy.device)
    from_end = [position - ids.shape[1] for position in positions]
    # A list: a tensor would be sent to the first of a split model's GPUs, and a count lets Gemma 4 skip tokens.
    narrowed = {"logits_to_keep": from_end} if "logits_to_keep" in anatomy.arguments else {}
    with Hooks(anatomy, 0, ids.shape[1]) as hooks:
        hooks.apply(0, row, [row])
        hooks.exact_logits(token for scores in row.scores.values() for token in scores)
        logits = anatomy.model(
            input_ids=ids,
            attention_mask=torch.ones_like(ids),
            use_cache=False,
            **anatomy.adapter_arguments([ids.shape[1] - row.adapter_from]),
            **narrowed,
        ).logits[0]
    return logits if narrowed else logits[from_end]
