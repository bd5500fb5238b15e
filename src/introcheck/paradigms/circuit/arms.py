"""An arm is the two-way question put to steered and clean trials, in several contexts and both orders."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...trials import Add, Edit, Part, Patch, Trial
from ..base import read_prompts
from ..steering.experiment import Study
from ..steering.prompts import FACTS, QUESTION, WORDINGS, forms

TEXT = read_prompts(__package__)
CONTEXTS = [(preamble, wording) for preamble in TEXT["preambles"] for wording in WORDINGS]
YES = {"two-way": "activation", "factual": "wrong"}


@dataclass(frozen=True)
class Arm:
    """`edits` go with clean trials too. `restored` parts keep their clean values in steered ones."""

    name: str
    design: str = "two-way"
    sign: int = 1
    edits: Sequence[Edit] = ()
    restored: Sequence[Part] = ()

    def trials(self, study: Study, concepts: Sequence[str], contexts: int) -> Iterator[Trial]:
        """Each concept meets that many of the contexts, in turn."""
        clean = [self.ask(study, study.inject(None), context, concept=None) for context in range(len(CONTEXTS))]
        yield from (trial for orders in clean for trial in orders)
        contexts = min(contexts, len(CONTEXTS))
        for index, concept in enumerate(concepts):
            injection = study.inject(concept)
            injection = replace(injection, vector=self.sign * injection.vector)
            for context in (turn % len(CONTEXTS) for turn in range(index * contexts, (index + 1) * contexts)):
                for trial, donor in zip(
                    self.ask(study, injection, context, concept=concept), clean[context], strict=True
                ):
                    yield replace(trial, patch=Patch(self.restored, QUESTION, [donor])) if self.restored else trial

    def ask(self, study: Study, injection: Add, context: int, **tags: Any) -> list[Trial]:
        preamble, wording = CONTEXTS[context]
        tags |= {"arm": self.name, "context": context}
        edits, opening = [injection, *self.edits], study.settings.opening
        return [
            form.trial(opening, edits, preamble, option=form.order.index(YES[self.design]), **tags)
            for form in forms([self.design], [wording], context // len(WORDINGS) % FACTS)
        ]
