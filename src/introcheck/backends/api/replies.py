"""What a server replied, and what that says of a trial's options."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from introcheck.core.text import without_halves
from introcheck.core.trials import Array

Spellings = Sequence[tuple[str, ...]]
NEGLIGIBLE = 0.05


@dataclass(frozen=True)
class Reply:
    text: str | None = None  # None if it was empty or refused
    cut_off: bool = False
    logprobs: list[float] = field(default_factory=list)  # of its tokens
    top: list[tuple[str, float]] = field(default_factory=list)  # the likeliest first tokens
    declined: bool = False  # it has no text, and that is its answer
    notes: list[str] = field(default_factory=list)  # on what was sent in place of what was wanted

    @property
    def is_failure(self) -> bool:
        return not (self.text or self.top or self.cut_off or self.declined)


def read_choice(choice: Any, top_asked: int) -> Reply:
    message = choice.message
    if choice.finish_reason == "content_filter" or getattr(message, "refusal", None):
        return Reply(declined=True)
    whole = without_halves(getattr(message, "content", None) or "")
    tokens = getattr(choice.logprobs, "content", None) or []
    # Where thinking comes first, in the text or only among the tokens, they would be read at the wrong one.
    thought_apart = getattr(message, "reasoning_content", None) or getattr(message, "reasoning", None)
    if "think>" in whole or (thought_apart and not (whole and "".join(t.token for t in tokens).startswith(whole))):
        tokens = []
    listed = (tokens[0].top_logprobs or []) if tokens else []
    top = sorted(((each.token, each.logprob) for each in listed if each.logprob is not None), key=lambda pair: -pair[1])
    if len(top) == top_asked + 1:
        top.pop()  # the sampled token, listed although others are likelier, would make a false bound
    if tokens and choice.finish_reason == "stop" and not (tokens[-1].token and tokens[-1].token in whole):
        tokens = tokens[:-1]  # some servers list the token that ends the reply, and others do not
    text = after_thinking(whole)
    logprobs = [token.logprob for token in tokens if token.logprob is not None]
    return Reply(text if text.strip() else None, choice.finish_reason == "length", logprobs, top, not text.strip())


def after_thinking(text: str) -> str:
    """A reply that ends inside its thinking block has said nothing."""
    said = text.rpartition("</think>")[2]
    return "" if "<think>" in said else said


def from_top_tokens(top: Sequence[tuple[str, float]], options: Spellings) -> tuple[Array, tuple[int, ...]] | None:
    """The options' probabilities, and which of them are only upper bounds. None if the list leaves too much open.

    A token that is not listed has no more than the last one listed, nor than all that the list leaves over.
    """
    listed = [(token, np.exp(logprob)) for token, logprob in top]
    found = np.array([sum(p for token, p in listed if token in group) for group in options], dtype=float)
    absent = [place for place, group in enumerate(options) if not any(token in group for token, _ in listed)]
    least = min(p for _, p in listed)
    left_over = max(1 - sum(p for _, p in listed), min(least, 1e-6))  # rounding can make the list sum to one

    def most(places: list[int]) -> float:
        spellings = [spelling for place in places for spelling in options[place]]
        begun = sum(p for token, p in listed if token.strip() and any(s.startswith(token) for s in spellings))
        return float(begun + min(least * len(spellings), left_over))

    if most(absent) > max(found.sum() / 2, NEGLIGIBLE):
        return None
    if len(absent) == len(options):
        return found, ()
    found[absent] = [most([place]) for place in absent]
    return np.maximum(found, np.finfo(float).tiny), tuple(absent)


def from_samples(replies: Sequence[Reply], options: Spellings) -> Array:
    """Shares of the replies, with one more reply spread over the options so that none is certain."""
    patterns = [re.compile(rf"[\s*\"'(]*({'|'.join(re.escape(s.strip()) for s in group)})(?!\w)") for group in options]
    counts = np.array([sum(bool(pattern.match(reply.text or "")) for reply in replies) for pattern in patterns])
    return (counts + 1 / len(options)) / (len(replies) + 1) if counts.any() else np.zeros(len(options))
