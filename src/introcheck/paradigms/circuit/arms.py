"""An arm is the two-way question put to steered and clean trials, in several contexts and both orders."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from introcheck.core.trials import Add, Edit, Part, Patch, Trial
from introcheck.engine.lab import Lab
from introcheck.methods.detection.experiment import Study

YES = {"two-way": "activation", "factual": "wrong"}


def context_count(lab: Lab, study: Study) -> int:
    """A context is a preamble and a wording."""
    return len(lab.prompts["preambles"]) * len(study.forms.wordings)


@dataclass(frozen=True)
class Arm:
    """`edits` go with clean trials too. `restored` parts keep their clean values in steered ones."""

    name: str
    design: str = "two-way"
    sign: int = 1
    edits: Sequence[Edit] = ()
    restored: Sequence[Part] = ()

    def trials(self, lab: Lab, study: Study, concepts: Sequence[str], contexts: int) -> Iterator[Trial]:
        """Each concept meets that many of the contexts, in turn."""
        count = context_count(lab, study)
        clean = [self.in_both_orders(lab, study, study.inject(None), context, concept=None) for context in range(count)]
        yield from (trial for orders in clean for trial in orders)
        contexts = min(contexts, count)
        for index, concept in enumerate(concepts):
            injection = study.inject(concept)
            injection = replace(injection, vector=self.sign * injection.vector)
            for context in (turn % count for turn in range(index * contexts, (index + 1) * contexts)):
                steered = self.in_both_orders(lab, study, injection, context, concept=concept)
                for trial, donor in zip(steered, clean[context], strict=True):
                    patch = Patch(self.restored, injection.span, [donor]) if self.restored else None
                    yield replace(trial, patch=patch)

    def in_both_orders(self, lab: Lab, study: Study, injection: Add, context: int, **tags: Any) -> list[Trial]:
        turn, wording = divmod(context, len(study.forms.wordings))
        tags |= {"arm": self.name, "context": context}
        edits, preamble = [injection, *self.edits], lab.prompts["preambles"][turn]
        return [
            form.trial(edits, preamble, option=form.order.index(YES[self.design]), **tags)
            for form in study.forms.every([self.design], [study.forms.wordings[wording]], turn)
        ]
