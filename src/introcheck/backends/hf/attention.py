"""Where the answer's position attends. Only the eager kernel gives the weights, so this takes a pass of its own."""

from collections.abc import Sequence

import numpy as np
import torch

from introcheck.core.trials import Array, Result, Trial
from .anatomy import Anatomy
from .chat import Chat, Prompt
from .ranks import mean_over_ranks
from .rows import Compiled


def read_attention(anatomy: Anatomy, chat: Chat, trials: Sequence[Trial]) -> list[Result]:
    if not trials:
        return []
    model, before = anatomy.model, anatomy.model.config._attn_implementation
    model.set_attn_implementation("eager")
    try:
        return [_result(anatomy, Compiled(trial, chat, anatomy.shape)) for trial in trials]
    finally:
        model.set_attn_implementation(before)


def _result(anatomy: Anatomy, compiled: Compiled) -> Result:
    prompt, trial = compiled.prompt, compiled.trial
    ids = torch.tensor([prompt.ids], device=anatomy.device)
    narrowed = {"logits_to_keep": [-1]} if "logits_to_keep" in anatomy.arguments else {}
    adapter = anatomy.adapter_arguments([len(prompt.ids) - compiled.adapter_from])
    output = anatomy.model(input_ids=ids, use_cache=False, output_attentions=True, **narrowed, **adapter)
    blocks = [each for each in getattr(output, "attentions", None) or () if each is not None and each.ndim == 4]
    means = [each[0, :, -1, -ids.shape[1] :].float().mean(dim=0) for each in blocks]
    weights = [(mean_over_ranks(each) if anatomy.ranks > 1 else each).cpu().numpy() for each in means]
    by_token = np.mean(weights, axis=0) if weights else np.zeros(ids.shape[1])  # a recurrent model has none
    states = tuple(_by_character(prompt, by_token, each.span or "", each.after) for each in trial.captures)
    return Result(np.empty(0), states=states, prompt=prompt.text, notes=prompt.notes)


def _by_character(prompt: Prompt, by_token: Array, span: str, after: str) -> Array:
    """A token's weight is shared among its characters other than spaces."""
    spread = np.zeros(len(prompt.text), dtype=np.float32)
    for token in range(*prompt.locate(span, after)):
        places = [place for place in range(*prompt.offsets[token]) if not prompt.text[place].isspace()]
        spread[places] += by_token[token] / max(len(places), 1)
    start = prompt.text.rindex(after + span) + len(after)
    return spread[start : start + len(span)]
