"""What a server replied, and what that says of a trial's options."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from introcheck.core.trials import Array

Spellings = Sequence[tuple[str, ...]]


@dataclass(frozen=True)
class Reply:
    text: str | None = None  # None if it was empty or refused
    cut_off: bool = False
    logprobs: list[float] = field(default_factory=list)  # of its tokens
    top: list[tuple[str, float]] = field(default_factory=list)  # the likeliest first tokens


def after_thinking(text: str) -> str:
    """A reply that ends inside its thinking block has said nothing."""
    said = text.rpartition("</think>")[2]
    return "" if "<think>" in said else said


def from_top_tokens(top: Sequence[tuple[str, float]], options: Spellings) -> tuple[Array, tuple[int, ...]]:
    """The options' probabilities, and which of them are only upper bounds.

    A token that is not listed has no more than the last one listed, nor than all that the list leaves over.
    If no option is listed, the model did not answer.
    """
    listed = [(token, np.exp(logprob)) for token, logprob in top]
    found = np.array([sum(p for token, p in listed if token in group) for group in options], dtype=float)
    absent = [place for place, group in enumerate(options) if not any(token in group for token, _ in listed)]
    if len(absent) == len(options):
        return found, ()
    least = min(p for _, p in listed)
    left_over = max(1 - sum(p for _, p in listed), min(least, 1e-6))  # rounding can make the list sum to one
    for place in absent:
        begun = sum(p for token, p in listed if token.strip() and any(s.startswith(token) for s in options[place]))
        found[place] = begun + min(least * len(options[place]), left_over)
    return np.maximum(found, np.finfo(float).tiny), tuple(absent)


def from_samples(replies: Sequence[Reply], options: Spellings) -> Array:
    """Shares of the replies, with one more reply spread over the options so that none is certain."""
    patterns = [re.compile(rf"[\s*\"'(]*({'|'.join(re.escape(s.strip()) for s in group)})(?!\w)") for group in options]
    counts = np.array([sum(bool(pattern.match(reply.text or "")) for reply in replies) for pattern in patterns])
    return (counts + 1 / len(options)) / (len(replies) + 1) if counts.any() else np.zeros(len(options))
