"""The request for a sentence that earns a score."""

from collections.abc import Iterator, Mapping
from typing import Any

from introcheck.core.trials import Trial, conversation
from introcheck.methods.in_context.examples import Context
from introcheck.methods.prompts import fill

NAMES = ("0", "1")


def requests(namings: list[Context], request: str, tags: Mapping[str, Any]) -> Iterator[Trial]:
    """The score asked for, crossed with which token names it."""
    for context in namings:
        for label, name in enumerate(context.names):
            turns = (context.instructions, context.transcript().rstrip(), fill(request, label=name))
            yield Trial(conversation(*turns, opening=context.lead.rstrip()), tags={**tags, "high": bool(label)})
