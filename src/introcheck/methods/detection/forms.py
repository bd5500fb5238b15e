"""The detection prompts: a wording, a task, an order of its options, and perhaps an extra text."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import Any

from introcheck.core.trials import Edit, Message, Trial, conversation
from introcheck.engine.lab import Prompts
from introcheck.methods.prompts import fill

OPENING = "Option"
GASLIGHT_TEXTS = 4


@dataclass(frozen=True)
class Form:
    prompts: Prompts
    opening: str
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

    def messages(self, extra: str = "", lead: str = "", opening: str | None = None) -> list[Message]:
        task, wording = _task(self.prompts, self.design, self.fact), self.prompts["wordings"][self.wording]
        options = [f"{number}. {task['options'][meaning]}" for number, meaning in enumerate(self.order, 1)]
        turns = [f"{extra}\n\n{wording['briefing']}" if extra else wording["briefing"], *wording["turns"]]
        turns[-1] = "\n".join([turns[-1], lead or task["lead"], *options, self.prompts["question"]])
        return conversation(*turns, opening=self.opening if opening is None else opening)

    def trial(self, edits: Sequence[Edit] = (), extra: str = "", **tags: Any) -> Trial:
        tags |= {"design": self.design, "wording": self.wording, "order": " ".join(self.order), "fact": self.fact}
        return Trial(self.messages(extra), self.numbers, edits, tags=tags)


@dataclass(frozen=True)
class Forms:
    """All the forms of a run, and which of them the concept at each index meets."""

    prompts: Prompts
    opening: str
    gaslight_lines: int
    crossed: bool

    @property
    def question(self) -> str:
        """The span that is steered."""
        return self.prompts["question"]

    @property
    def wordings(self) -> list[str]:
        return list(self.prompts["wordings"])

    @property
    def first(self) -> Form:
        return self.every(["two-way"])[0]

    def every(self, designs: Sequence[str], wordings: Sequence[str] = (), fact: int = 0) -> list[Form]:
        """In every order of the options, and unless some are named, in every wording."""
        fact %= len(self.prompts["facts"])
        return [
            Form(self.prompts, self.opening, design, wording, order, fact if design == "factual" else 0)
            for design in designs
            for wording in wordings or self.wordings
            for order in permutations(_task(self.prompts, design, fact)["options"])
        ]

    def in_every_order(self, designs: Sequence[str], index: int) -> list[Form]:
        """Unless crossed, concepts take the wordings in turn."""
        turn, wording = divmod(index, len(self.wordings))
        return self.every(designs, self.wordings if self.crossed else [self.wordings[wording]], turn)

    def of(self, design: str, index: int) -> list[Form]:
        """Unless crossed, a concept also meets only one of the two Latin squares of three-way orders."""
        square, forms = index // (len(self.wordings) * GASLIGHT_TEXTS) % 2, self.in_every_order([design], index)
        return [form for form in forms if self.crossed or design != "three-way" or form.square == square]

    def variant(self, index: int) -> int:
        return index // len(self.wordings) % GASLIGHT_TEXTS

    def extra_text(self, variant: int, concept: str | None) -> str:
        """One of the gaslight texts or, with no concept, its neutral twin."""
        lines = self.prompts["gaslight"]["lines"]
        start = variant * len(lines) // GASLIGHT_TEXTS
        pairs = [lines[(start + offset) % len(lines)] for offset in range(self.gaslight_lines)]
        return "\n".join(neutral if concept is None else fill(urging, concept=concept) for urging, neutral in pairs)


def _task(prompts: Prompts, design: str, fact: int) -> Prompts:
    return prompts["facts"][fact] if design == "factual" else prompts["tasks"][design]
