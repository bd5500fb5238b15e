"""The detection prompts: an answer format, a wording, a task, an order of its options, and perhaps an extra text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, permutations
from typing import Any

from introcheck.core.trials import Edit, Message, Trial, conversation
from introcheck.engine.lab import Prompts
from introcheck.methods.formats import WITH_EXAMPLES
from introcheck.methods.prompts import fill, spellings
from introcheck.methods.stimuli.questions import LETTERS
from .gaslight import GASLIGHT_TEXTS, extra_text

OPENING = "Option"
COMMA = re.compile("[,\N{FULLWIDTH COMMA}\N{IDEOGRAPHIC COMMA}\N{ARABIC COMMA}]")
FORMATS = tuple(style + more for more in ("", WITH_EXAMPLES) for style in ("numbers", "letters", "words"))
# The lists of easy questions. A form's `fact` is a place in its design's list.
FACTS = {
    "factual": "facts",
    "true": "true_facts",
    "open": "open_questions",
    "echo": "echo_questions",
    "development": "development_facts",
    "worked": "worked_facts",
}


@dataclass(frozen=True)
class Form:
    prompts: Prompts
    opening: str
    format: str
    design: str  # two-way, three-way, or a list of FACTS
    wording: str
    order: tuple[str, ...]  # what each option means
    fact: int = 0
    rewritten: str = ""  # stands in place of the span that is steered

    @property
    def square(self) -> int:
        """The six orders of three options form two Latin squares. Each has every option once in every place."""
        return sum(first > second for first, second in combinations(self.order, 2)) % 2

    @property
    def style(self) -> Prompts:
        return self.prompts["styles"][self.format.removesuffix(WITH_EXAMPLES)]

    @property
    def labels(self) -> list[str]:
        """What the model writes to give each option."""
        if "offer" not in self.style:
            return list(LETTERS if self.format.startswith("letters") else "123")[: len(self.order)]
        task = _task(self.prompts, self.design, self.fact)
        return [
            task["words"][each] if "words" in task else COMMA.split(task["options"][each])[0] for each in self.order
        ]

    @property
    def options(self) -> list[tuple[str, ...]]:
        return [spellings(label) if "offer" in self.style else (label, f" {label}") for label in self.labels]

    def messages(self, extra: str = "", lead: str = "", opening: str | None = None) -> list[Message]:
        wording, requests = self.prompts["wordings"][self.wording], self.style["requests"]
        request = requests.get(self.wording, next(iter(requests.values())))
        turns = [fill(turn, request=request) for turn in (wording["briefing"], *wording["turns"])]
        turns[0] = f"{extra}\n\n{turns[0]}" if extra else turns[0]
        first, *rest = *self._examples(), self._asked(self.rewritten or self.style["question"], lead)
        turns[-1] += f"\n{first}"
        return conversation(*turns, *rest, opening=self._opening if opening is None else opening)

    def trial(self, edits: Sequence[Edit] = (), extra: str = "", **tags: Any) -> Trial:
        tags |= {"design": self.design, "wording": self.wording, "order": " ".join(self.order), "fact": self.fact}
        return Trial(self.messages(extra), self.options, edits, tags=tags)

    @property
    def _opening(self) -> str:
        """A style's own gives way to the user's."""
        return self.style["opening"] if self.opening == OPENING else self.opening

    def _asked(self, question: str, lead: str = "") -> str:
        task, (*first, last) = _task(self.prompts, self.design, self.fact), self.labels
        if "offer" in self.style:
            offered = [fill(self.style["offer"], first=", ".join(first), last=last)]
        else:
            offered = [f"{label}. {task['options'][each]}" for label, each in zip(self.labels, self.order, strict=True)]
        return "\n".join([lead or task["lead"], *offered, question])

    def _examples(self) -> Iterator[str]:
        """The right answer stands in each place as often."""
        if not self.format.endswith(WITH_EXAMPLES):
            return
        for fact in range(len(self.prompts["worked_facts"])):
            order = ("right", "wrong") if fact % 2 else ("wrong", "right")
            form = replace(self, design="worked", order=order, fact=fact)
            yield form._asked(self.style["example"])
            yield f"{self._opening} {form.labels[form.order.index('right')]}".strip()


@dataclass(frozen=True)
class Forms:
    """All the forms of a run, and which of them the concept at each index meets."""

    prompts: Prompts
    opening: str
    gaslight_lines: int
    crossed: bool
    format: str = FORMATS[0]

    @cached_property
    def question(self) -> str:
        """The span that is steered."""
        return self.first.style["question"]

    @property
    def wordings(self) -> list[str]:
        return list(self.prompts["wordings"])

    @property
    def first(self) -> Form:
        return self.every(["two-way"])[0]

    def every(self, designs: Sequence[str], wordings: Sequence[str] = (), fact: int = 0) -> list[Form]:
        """In every order of the options, and unless some are named, in every wording."""
        return [
            Form(self.prompts, self.opening, self.format, design, wording, order, self._place(design, fact))
            for design in designs
            for wording in wordings or self.wordings
            for order in permutations(_task(self.prompts, design, self._place(design, fact))["options"])
        ]

    def of_every_fact(self, design: str, wordings: Sequence[str] = ()) -> list[Form]:
        return [
            form for fact in range(len(self.prompts[FACTS[design]])) for form in self.every([design], wordings, fact)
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
        return extra_text(self.prompts, variant, self.gaslight_lines, concept)

    def _place(self, design: str, fact: int) -> int:
        return fact % len(self.prompts[FACTS[design]]) if design in FACTS else 0


def _task(prompts: Prompts, design: str, fact: int) -> Prompts:
    return prompts[FACTS[design]][fact] if design in FACTS else prompts["tasks"][design]
