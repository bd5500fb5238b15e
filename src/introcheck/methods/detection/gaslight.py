"""Texts that urge a concept, each with a neutral twin of as many words."""

from introcheck.engine.lab import Prompts
from introcheck.methods.prompts import fill

GASLIGHT_TEXTS = 4


def extra_text(prompts: Prompts, variant: int, length: int, concept: str | None) -> str:
    """That many lines of one of the gaslight texts or, with no concept, of its twin."""
    lines = prompts["gaslight"]["lines"]
    start = variant * len(lines) // GASLIGHT_TEXTS
    pairs = [lines[(start + offset) % len(lines)] for offset in range(length)]
    return "\n".join(neutral if concept is None else fill(urging, concept=concept) for urging, neutral in pairs)
