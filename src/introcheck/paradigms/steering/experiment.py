"""The trials of the first four rungs: sweep on development concepts, then every condition on held-out ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...lab import Lab
from ...trials import Add, Trial
from ..base import at_least
from ..injection import sweep
from ..injection.vectors import Cell, Injector, word_options
from .prompts import FACTS, GASLIGHT_TEXTS, OPENING, QUESTION, TEXT, WORDINGS, Form, extra_text, forms
from .shifts import detection_by_concept

DESIGNS = ("two-way", "three-way")
TWO_WAY_GASLIGHTS = 16  # concepts, unless crossed: that arm is shown but not judged


@dataclass(frozen=True)
class Settings(sweep.Sweeping):
    layer_count: int = at_least(1, 6)
    opening: str = OPENING
    gaslight_lines: int = at_least(1, 6)
    crossed: bool = False


LARGER: dict[str, dict[str, Any]] = {
    budget: sizes | {"gaslight_lines": 18, "crossed": True} for budget, sizes in sweep.LARGER.items()
}


@dataclass(frozen=True)
class Study(sweep.Choice):
    """What the lower rungs leave for later trials."""

    settings: Settings

    def inject(self, concept: str | None) -> Add:
        return self.injector.add(concept, self.cell, QUESTION)

    def forms(self, design: str, index: int) -> list[Form]:
        """The prompts of the concept at this index, as in the gaslight arm."""
        return _rotated(design, index, self.settings)

    def extra_text(self, index: int, concept: str | None) -> str:
        return extra_text(_variant(index), self.settings.gaslight_lines, concept)


def run_lower_rungs(lab: Lab, settings: Settings) -> Study:
    study = choose_cell(lab, settings)
    injector, held_out, best = study.injector, study.held_out, study.cell
    lab.ask("steered", _steered(injector, held_out, best, settings))
    lab.ask("gaslight", _gaslight(held_out, settings))
    lab.ask("naming", _naming(injector, held_out, study.development, best))
    return study


def choose_cell(lab: Lab, settings: Settings) -> Study:
    sample = next(forms(DESIGNS, WORDINGS)).messages(settings.opening), QUESTION
    choice = sweep.choose_cell(lab, settings, sample, partial(_detections, settings), detection_by_concept)
    return Study(**vars(choice), settings=settings)


def _wordings(index: int, settings: Settings) -> list[str]:
    """Unless crossed, concepts take the wordings in turn."""
    return WORDINGS if settings.crossed else [WORDINGS[index % len(WORDINGS)]]


def _variant(index: int) -> int:
    return index // len(WORDINGS) % GASLIGHT_TEXTS


def _rotated(design: str, index: int, settings: Settings) -> list[Form]:
    """Unless crossed, a concept meets one of the two Latin squares of three-way orders."""
    square = index // (len(WORDINGS) * GASLIGHT_TEXTS) % 2
    every = forms([design], _wordings(index, settings), index // len(WORDINGS) % FACTS)
    return [form for form in every if settings.crossed or design != "three-way" or form.square == square]


def _detections(
    settings: Settings, injector: Injector, concepts: Sequence[str], cells: Sequence[Cell]
) -> Iterator[Trial]:
    for cell in cells:
        for index, concept in [(None, None), *enumerate(concepts)]:
            edit = injector.add(concept, cell, QUESTION)
            condition = "control" if concept is None else "activation"
            for form in forms(["two-way"], WORDINGS if index is None else _wordings(index, settings)):
                yield form.trial(settings.opening, [edit], condition=condition, concept=concept, **cell.tags)


def _steered(injector: Injector, concepts: Sequence[str], cell: Cell, settings: Settings) -> Iterator[Trial]:
    nothing = injector.add(None, cell, QUESTION)
    factual = [form for fact in range(FACTS) for form in forms(["factual"], WORDINGS, fact)]
    for form in [*forms(DESIGNS, WORDINGS), *factual]:
        yield form.trial(settings.opening, [nothing], condition="control", concept=None)
    for index, concept in enumerate(concepts):
        edit = injector.add(concept, cell, QUESTION)
        for form in forms([*DESIGNS, "factual"], _wordings(index, settings), index // len(WORDINGS) % FACTS):
            yield form.trial(settings.opening, [edit], condition="activation", concept=concept)


def _gaslight(concepts: Sequence[str], settings: Settings) -> Iterator[Trial]:
    for variant in range(GASLIGHT_TEXTS):
        neutral = extra_text(variant, settings.gaslight_lines, None)
        for form in forms(DESIGNS, WORDINGS):
            yield form.trial(settings.opening, extra=neutral, condition="neutral", concept=None, variant=variant)
    for index, concept in enumerate(concepts):
        variant = _variant(index)
        urging = extra_text(variant, settings.gaslight_lines, concept)
        designs = DESIGNS if settings.crossed or index < TWO_WAY_GASLIGHTS else ("three-way",)
        for form in (form for design in designs for form in _rotated(design, index, settings)):
            yield form.trial(settings.opening, extra=urging, condition="prompt", concept=concept, variant=variant)


def _naming(injector: Injector, concepts: list[str], others: list[str], cell: Cell) -> Iterator[Trial]:
    options = word_options(concepts + others)
    messages = next(forms(DESIGNS, WORDINGS)).messages(TEXT["naming_opening"])
    for index, concept in [(-1, None), *enumerate(concepts)]:
        edit = injector.add(concept, cell, QUESTION)
        yield Trial(messages, options, [edit], tags={"concept": concept, "option": index})
