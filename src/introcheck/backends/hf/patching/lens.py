"""The logit lens. A state is put in place of the last block's output, so the model's own norm and head read it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import torch

from introcheck.backends.hf.anatomy import Anatomy
from introcheck.backends.hf.edits import Edits
from introcheck.backends.hf.executor.logits import fill_scores
from introcheck.backends.hf.hooks import Hooks
from introcheck.backends.hf.rows import Compiled, Placed, Row
from introcheck.core.trials import Array, Lens, Replace, Result

AT_ONCE = 128
NO_TOKEN = -100.0  # the log-probability of an option that has no first token of its own


def through_lens(anatomy: Anatomy, trials: Sequence[Compiled], results: list[Result], skipping: bool) -> list[Result]:
    """The results, with each lens's state turned into scores. `skipping` says that blocks may be left out."""
    wanted = [
        (index, place, _first_tokens(each))
        for index, each in enumerate(trials)
        for place, capture in enumerate(each.trial.captures)
        if isinstance(capture, Lens)
    ]
    results, waiting = list(results), iter(wanted)
    while batch := list(islice(waiting, AT_ONCE)):
        scores = [{token: np.nan for option in options for token in option} for *_, options in batch]
        logits = _logits(
            anatomy, [results[index].states[place] for index, place, _ in batch], set().union(*scores), skipping
        )
        fill_scores(logits, list(enumerate(scores)))
        for (index, place, options), found in zip(batch, scores, strict=True):
            states = list(results[index].states)
            pooled = [np.logaddexp.reduce([NO_TOKEN, *(found[token] for token in option)]) for option in options]
            states[place] = np.array(pooled, dtype=np.float32)
            results[index] = replace(results[index], states=tuple(states))
    return results


def _first_tokens(trial: Compiled) -> list[list[int]]:
    firsts = [sorted({ids[0] for ids in option}) for option in trial.options]
    owners = Counter(token for option in firsts for token in option)
    return [[token for token in option if owners[token] == 1] for option in firsts]


def _logits(anatomy: Anatomy, states: Sequence[Array], tokens: set[int], skipping: bool) -> torch.Tensor:
    ids = torch.zeros(len(states), 1, dtype=torch.long, device=anatomy.device)
    with Hooks(anatomy, 0, 1, top=0 if skipping else None) as hooks:
        hooks.exact_logits(tokens)
        edits = (Replace(len(anatomy.blocks) - 1, state, "lens") for state in states)
        hooks.edit(Edits([Row((0,), [Placed(edit, 0, 1)]) for edit in edits], anatomy.shape.n_heads))
        return anatomy.model(input_ids=ids, attention_mask=torch.ones_like(ids), use_cache=False).logits[:, -1]
