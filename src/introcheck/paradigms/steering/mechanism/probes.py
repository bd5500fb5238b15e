"""The trials that measure the three effects, whole and patched."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from introcheck.core.trials import Add, Attribution, Part, Patch, Trial
from introcheck.engine.lab import Lab
from introcheck.methods.detection.experiment import Study
from .effects import FIRST_ORDER, INPUT_TASK, MEASURES, REPORT

PATH_STEPS = 3  # gradients vanish where an answer saturates, so they are taken along the way from control


@dataclass(frozen=True)
class Pair:
    treated: Trial
    control: Trial

    def whole(self) -> Iterator[Trial]:
        yield _tagged(self.treated, trial="treated")
        yield _tagged(self.control, trial="control")

    def attributions(self, span: str) -> Iterator[Trial]:
        path = [self.control, self.treated]
        for edit in self.treated.edits:
            shares = np.linspace(0, 1, PATH_STEPS + 1)
            path = [replace(self.treated, edits=[Add(edit.layer, edit.vector * s, edit.span)]) for s in shares]
        for before, trial in pairwise(path):
            yield replace(trial, attribution=Attribution(span, before, trial.tags["option"]))


class Probes:
    """With `one_order`, concepts take the orders of the options in turn."""

    def __init__(self, lab: Lab, study: Study, concepts: Sequence[str], one_order: bool = False) -> None:
        self._study, self.span = study, study.forms.question
        self._neutral_opening = lab.prompts["injection"]["neutral_opening"]
        self.pairs = [pair for index, concept in enumerate(concepts) for pair in self._pairs(index, concept, one_order)]

    def whole(self) -> Iterator[Trial]:
        return (trial for pair in self.pairs for trial in pair.whole())

    def patched(
        self, name: str, parts: Sequence[Part], measures: Sequence[str] = MEASURES, concept: str | None = None
    ) -> Iterator[Trial]:
        ablation = Patch(parts, self.span, self._typical)
        for pair in self.pairs:
            if pair.treated.tags["measure"] not in measures or concept not in (None, pair.treated.tags["concept"]):
                continue
            if pair.treated.tags["measure"] == INPUT_TASK:
                yield _tagged(pair.treated, ablation, set=name, trial="ablated treated")
                yield _tagged(pair.control, ablation, set=name, trial="ablated control")
            else:
                yield _tagged(pair.treated, Patch(parts, self.span, [pair.control]), set=name, trial="restored")
                yield _tagged(pair.control, Patch(parts, self.span, [pair.treated]), set=name, trial="written")

    @cached_property
    def _typical(self) -> list[Trial]:
        """What a part is ablated to is its mean over these: both conditions, with each answer in every place."""
        pairs = self._pairs(0, self._study.development[0], one_order=False)
        return [t for pair in pairs for t in (pair.treated, pair.control) if t.tags["measure"] == INPUT_TASK]

    def _pairs(self, index: int, concept: str, one_order: bool) -> Iterator[Pair]:
        study, wordings, variant = self._study, self._study.forms.wordings, self._study.forms.variant(index)
        forms = study.forms.of("three-way", index)
        if one_order:
            orders = study.forms.every(["three-way"], [wordings[index % len(wordings)]])
            forms = [orders[index % len(orders)]]
        edits = [[study.inject(concept)], [study.inject(None)]]
        texts = [study.forms.extra_text(variant, concept), study.forms.extra_text(variant, None)]
        tags: dict[str, Any] = {"concept": concept, "set": ""}
        word = tags | {"measure": FIRST_ORDER, "option": 0}
        messages = forms[index % len(forms)].messages(opening=self._neutral_opening)
        yield Pair(*(Trial(messages, [f" {concept}"], each, tags=word) for each in edits))
        for form in forms:
            report: dict[str, Any] = tags | {"measure": REPORT, "option": form.order.index("activation")}
            yield Pair(*(form.trial(each, **report) for each in edits))
            task: dict[str, Any] = tags | {"measure": INPUT_TASK, "option": form.order.index("prompt")}
            yield Pair(*(form.trial(extra=text, **task) for text in texts))


def _tagged(trial: Trial, patch: Patch | None = None, /, **tags: str) -> Trial:
    return replace(trial, patch=patch, tags={**trial.tags, **tags})
