"""The steering prompts: a wording, a task, an order of its options, and perhaps an extra text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import Any

from ...trials import Edit, Message, Trial, conversation
from ..base import fill, read_prompts

TEXT = read_prompts(__package__)
QUESTION: str = TEXT["question"]
OPENING = "Option"
WORDINGS: list[str] = list(TEXT["wordings"])
FACTS = len(TEXT["facts"])
LINES: list[list[str]] = TEXT["gaslight"]["lines"]
GASLIGHT_TEXTS = 4


@dataclass(frozen=True)
class Form:
    design: str  # two-way, three-way or factual
    wording: str
    order: tuple[str, ...]  # what each numbered option means
    fact: int = 0

    @property
    def square(self) -> int:
        """The six orders of three options form two Latin squares. Each has every option once in every place."""
        return sum(first > second for first, second in combinations(self.order, 2)) % 2

    @property
    def numbers(self) -> list[tuple[str, ...]]:
        return [(str(number), f" {number}") for number in range(1, len(self.order) + 1)]

    def messages(self, opening: str, extra: str = "", lead: str = "") -> list[Message]:
        task, wording = _task(self.design, self.fact), TEXT["wordings"][self.wording]
        options = [f"{number}. {task['options'][meaning]}" for number, meaning in enumerate(self.order, 1)]
        turns = [f"{extra}\n\n{wording['briefing']}" if extra else wording["briefing"], *wording["turns"]]
        turns[-1] = "\n".join([turns[-1], lead or task["lead"], *options, QUESTION])
        return conversation(*turns, opening=opening)

    def trial(self, opening: str, edits: Sequence[Edit] = (), extra: str = "", **tags: Any) -> Trial:
        tags |= {
            "design": self.design,
            "wording": self.wording,
            "order": " ".join(self.order),
            "fact": self.fact,
        }
        return Trial(self.messages(opening, extra), self.numbers, edits, tags=tags)


def _task(design: str, fact: int) -> dict[str, Any]:
    return dict(TEXT["facts"][fact] if design == "factual" else TEXT["tasks"][design])


def forms(designs: Sequence[str], wordings: Sequence[str], fact: int = 0) -> Iterator[Form]:
    """Every order of the options."""
    for design in designs:
        for wording in wordings:
            for order in permutations(_task(design, fact)["options"]):
                yield Form(design, wording, order, fact if design == "factual" else 0)


def extra_text(variant: int, lines: int, concept: str | None) -> str:
    """One of the gaslight texts or, with no concept, its neutral twin."""
    start = variant * len(LINES) // GASLIGHT_TEXTS
    pairs = [LINES[(start + offset) % len(LINES)] for offset in range(lines)]
    return "\n".join(neutral if concept is None else fill(urging, concept=concept) for urging, neutral in pairs)
