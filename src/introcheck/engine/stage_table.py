"""A stage's trials and their answers, as the columns of its table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from introcheck.core.errors import InputError
from introcheck.core.trials import Array, Result, Trial

UNLISTED = -50.0  # the log-probability of an option that a server did not list
ANSWER_COLUMNS = ["key", "logprobs", "text", "states", "cut_off", "text_logprobs"]


def stage_columns(trials: Sequence[Trial], keys: list[str], results: Sequence[Result]) -> dict[str, Any]:
    """The tags, and then the answers."""
    tags = dict.fromkeys(tag for trial in trials for tag in trial.tags)
    if taken := tags.keys() & ANSWER_COLUMNS:
        raise InputError(f"A tag cannot be called {min(taken)!r}, which is a column of the answer. Rename it.")
    columns: dict[str, Any] = {tag: [trial.tags.get(tag, np.nan) for trial in trials] for tag in tags}
    columns["key"] = keys
    columns["logprobs"] = pd.Series([_without_bounds(result) for result in results], dtype=object)
    columns["text"] = pd.Series([result.text for result in results], dtype=object)
    columns["states"] = pd.Series([result.states for result in results], dtype=object)
    optional: dict[str, Any] = {}  # a user's tag may have one of these names, and keeps it
    if any(trial.max_new_tokens for trial in trials) or any(each.text or each.reasoning for each in results):
        columns["cut_off"] = [result.cut_off for result in results]
        columns["text_logprobs"] = [np.array(result.text_logprobs, dtype=float) for result in results]
        optional["text_offsets"] = [np.array(result.text_offsets, dtype=int) for result in results]
        optional["reasoning"] = pd.Series([result.reasoning for result in results], dtype=object)
    if any(result.unanswered for result in results):
        optional["unanswered"] = [result.unanswered for result in results]
    return columns | {name: column for name, column in optional.items() if name not in tags}


def _without_bounds(result: Result) -> Array:
    """An upper bound is no estimate. Such an option gets no share, and stays finite so that log-odds can be ranked."""
    if not result.bounded:
        return result.logprobs
    logprobs, bounded = result.logprobs.copy(), list(result.bounded)
    logprobs[bounded] = np.minimum(logprobs[bounded], UNLISTED)
    return logprobs
