"""The reference and the fallback: one hooked forward pass over each whole row, with nothing shared."""

from collections.abc import Sequence

import torch
from torch import Tensor

from introcheck.backends.hf.anatomy import Anatomy
from introcheck.backends.hf.edits import Edits
from introcheck.backends.hf.hooks import Hooks
from introcheck.backends.hf.rows import Row
from .logits import fill_scores
from .replies import Replies


def run_plain(anatomy: Anatomy, rows: Sequence[Row]) -> None:
    for row in rows:
        logits = _logits(anatomy, row, [*row.scores, len(row.tokens) - 1])
        fill_scores(logits, list(enumerate(row.scores.values())))
        if row.max_new_tokens:
            _write(anatomy, row, logits[-1:])


def _write(anatomy: Anatomy, row: Row, logits: Tensor) -> None:
    reply = Replies([row], len(row.tokens), anatomy.stop_tokens)
    reply.choose(logits)
    while reply.going():
        reply.choose(_logits(anatomy, row, [reply.position - 1]))


def _logits(anatomy: Anatomy, row: Row, positions: list[int]) -> Tensor:
    ids = torch.tensor([[*row.tokens, *row.generated]], device=anatomy.device)
    from_end = [position - ids.shape[1] for position in positions]
    # A list: a tensor would be sent to the first of a split model's GPUs, and a count lets Gemma 4 skip tokens.
    narrowed = {"logits_to_keep": from_end} if "logits_to_keep" in anatomy.arguments else {}
    with Hooks(anatomy, 0, ids.shape[1]) as hooks:
        hooks.edit(Edits([row], anatomy.shape.n_heads))
        hooks.tap(0, [row])
        hooks.exact_logits(token for scores in row.scores.values() for token in scores)
        logits = anatomy.model(
            input_ids=ids,
            attention_mask=torch.ones_like(ids),
            use_cache=False,
            **anatomy.adapter_arguments([ids.shape[1] - row.adapter_from]),
            **narrowed,
        ).logits[0]
    return logits if narrowed else logits[from_end]
