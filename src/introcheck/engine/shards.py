"""A stage is answered and stored in shards, so that a kill loses little work."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise

from introcheck.core.subjects import Subject
from introcheck.core.text import CHARACTERS_A_TOKEN, shared_length
from introcheck.core.trials import Trial

SECONDS = 30.0  # at the subject's usual pace, which a slow machine may halve
LARGEST_SHARD = 4096  # trials, whose answers are held together
FEWEST_TOKENS = 8192  # with fewer, a large model on a CPU would spend its time reading its weights
UNTIMED_SHARD = 384  # for a subject whose pace is not known
LONG_REPLIES = 64  # a step takes nearly as long for fewer, so smaller shards would only slow the run
PREFIXES = 3  # each cut computes a prefix again, so a shard does at least this many times that work


def shards_of(prompts: Mapping[str, str], trials: Mapping[str, Trial], subject: Subject) -> Iterator[list[str]]:
    """Keys in order of prompt, cut where neighbours share least.

    The cuts ignore what is already stored, and the clock. So a resumed run forms the same batches, and gets the
    same rounding, as one that was never stopped.
    """
    keys = sorted(prompts, key=prompts.__getitem__)
    texts, asked = [prompts[key] for key in keys], [trials[key] for key in keys]
    # States become the vectors of later trials, whose keys must not depend on the number of workers.
    workers = 1 if any(trial.captures for trial in asked) else subject.at_once
    if subject.pace and (room := max((trial.replying.tokens for trial in asked), default=0)):
        in_time = min(int(SECONDS / subject.pace / (2 * room)), LARGEST_SHARD)
        size = min(max(LONG_REPLIES, in_time), math.ceil(len(keys) / workers))
        yield from (keys[start : start + size] for start in range(0, len(keys), size))
        return
    shared = [0, *(shared_length(*pair) for pair in pairwise(texts))]
    totals = list(accumulate(map(_tokens, asked, texts, shared), initial=0.0))
    start = 0
    while start < len(keys):
        end = start + min(LARGEST_SHARD, UNTIMED_SHARD)
        if subject.pace:
            prefix = max(shared[start + 1 : start + 2], default=0) / CHARACTERS_A_TOKEN
            replies = LONG_REPLIES * 2 * asked[start].max_new_tokens
            tokens = min(max(SECONDS / subject.pace, PREFIXES * prefix, FEWEST_TOKENS + replies), totals[-1] / workers)
            end = min(bisect_right(totals, totals[start + 1] + tokens) - 1, start + LARGEST_SHARD)
        stop = len(keys) if end >= len(keys) else _cut(shared, start, end)
        yield keys[start:stop]
        start = stop


def _cut(shared: Sequence[int], start: int, end: int) -> int:
    return min(range(end, start + math.ceil((end - start) / 3) - 1, -1), key=shared.__getitem__)


def _tokens(trial: Trial, prompt: str, shared: int) -> float:
    """About what it adds to the trial before it. A token that is written, or has a gradient, costs more."""
    spans = [each.span for each in (*trial.edits, trial.patch, trial.attribution) if each]
    own = min([0 if trial.reads_attention else shared, *(max(prompt.rfind(span), 0) for span in spans)])
    read = (len(prompt) - own) / CHARACTERS_A_TOKEN + 1
    return read * (4 if trial.attribution else 1) + 2 * trial.max_new_tokens
