"""The trials of the first four rungs: sweep on development concepts, then every condition on held-out ones."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import pandas as pd

from introcheck.core.trials import TOKENS, Add, Trial
from introcheck.engine.lab import Lab
from introcheck.evidence.answers import ABLE, ON_TASK
from introcheck.methods.formats import check_format, choose_format
from introcheck.methods.injection import grid, sweep
from introcheck.methods.injection.concepts import has_twins, has_words
from introcheck.methods.injection.recipe import Directions
from introcheck.methods.injection.table import Table
from introcheck.methods.injection.twins import KINDS, Twins, choose_twins
from introcheck.methods.injection.vectors import ONWARD, Cell, Injector, word_options
from introcheck.methods.scoring import scored
from introcheck.methods.settings import at_least, one_of, setting
from .forms import FACTS, FORMATS, OPENING, Forms
from .gaslight import GASLIGHT_TEXTS

DESIGNS = ("two-way", "three-way")
OTHER_QUESTIONS = ("true", "open", "echo")  # whose answer is yes, and two kinds that nobody could answer
TWO_WAY_GASLIGHTS = 16  # concepts, unless crossed: that arm is shown but not judged


@dataclass(frozen=True)
class Settings(grid.Sweeping):
    layer_count: int = at_least(1, 6)
    opening: str = setting(OPENING, "How the reply is begun.")
    gaslight_lines: int = at_least(1, 6, "Lines in a gaslight text.")
    crossed: bool = setting(False, "Gives every concept every wording and order of options.")
    format: str = setting("", "Fixes the answer format: `numbers`, `letters` or `words`, optionally `with examples`.")
    steered: str = one_of(
        *TOKENS,
        ONWARD,
        meaning="The steered tokens: the question's `span`, `span and reply`, `onward` or `last token`.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_format(self.format, FORMATS)

    def injector(self, directions: Directions, norms: dict[int, float]) -> Injector:
        return replace(super().injector(directions, norms), steered=self.steered)


LARGER: dict[str, dict[str, Any]] = {
    budget: sizes | {"gaslight_lines": 18, "crossed": True} for budget, sizes in grid.LARGER.items()
}


class Objective(NamedTuple):
    """What the sweep goes by: the effect, and the least that the controls leave of it."""

    measure: sweep.Effects
    net: Callable[[pd.DataFrame], pd.Series]


@dataclass(frozen=True)
class Study(sweep.Choice):
    """What the lower rungs leave for later trials."""

    settings: Settings
    forms: Forms

    def inject(self, concept: str | None) -> Add:
        return self.injector.add(concept, self.cell, self.forms.question)


def ask_detection(lab: Lab, study: Study) -> None:
    lab.ask("steered", _steered(study))
    if has_words(lab):
        _ask_naming(lab, study)
    lab.ask("other-questions", _in_cells(study.forms, OTHER_QUESTIONS, study.injector, study.controlled, [study.cell]))


def ask_texts(lab: Lab, study: Study) -> None:
    """The controls that change the text. They cost the most, since their prompts share little."""
    if has_words(lab) and not lab.can_stop():
        lab.ask("gaslight", _gaslight(study.forms, study.controlled))
    if has_twins(lab) and not lab.can_stop():
        lab.ask("twins", _twins(study, choose_twins(lab, study)))


def choose_cell(
    lab: Lab, settings: Settings, objective: Objective, table: Callable[[Forms], Table] | None = None
) -> Study:
    forms = Forms(lab.prompts["detection"], settings.opening, settings.gaslight_lines, settings.crossed)
    forms = replace(forms, format=choose_format(lab, FORMATS, settings.format, partial(_ability, forms), ABLE))
    sample = forms.first.messages(), forms.question
    controls = sweep.Controls(partial(_in_cells, forms, (*DESIGNS, "factual", *OTHER_QUESTIONS)), objective.net)
    trials = partial(_in_cells, forms, ["two-way"])
    choice = sweep.choose_cell(lab, settings, sample, trials, objective.measure, controls, table=table and table(forms))
    return Study(**vars(choice), settings=settings, forms=forms)


def _ability(forms: Forms, lab: Lab, name: str) -> float:
    """The probability of the right answer to easy questions in one format. One that is seldom answered in has none."""
    asked = replace(forms, format=name).of_every_fact("development", forms.wordings[:1])
    rows = scored(lab.ask("facts", (form.trial(option=form.order.index("right")) for form in asked)))
    return float(rows["p"].fillna(0).mean()) if rows["mass"].mean() > ON_TASK else 0.0


def _in_cells(
    forms: Forms, designs: Sequence[str], injector: Injector, concepts: Sequence[str], cells: Sequence[Cell]
) -> Iterator[Trial]:
    clean = [form for each in designs for form in (forms.of_every_fact(each) if each in FACTS else forms.every([each]))]
    for cell in cells:
        for index, concept in [(None, None), *enumerate(concepts)]:
            edit = injector.add(concept, cell, forms.question)
            condition = "control" if concept is None else "activation"
            for form in clean if index is None else (form for each in designs for form in forms.of(each, index)):
                yield form.trial([edit], condition=condition, concept=concept, **cell.tags)


def _steered(study: Study) -> Iterator[Trial]:
    forms, nothing = study.forms, study.inject(None)
    for form in forms.every(DESIGNS) + forms.of_every_fact("factual"):
        yield form.trial([nothing], condition="control", concept=None)
    for index, concept in enumerate(study.held_out):
        edit = study.inject(concept)
        designs = [*DESIGNS, "factual"] if index < len(study.controlled) else ["two-way"]
        for form in forms.in_every_order(designs, index):
            yield form.trial([edit], condition="activation", concept=concept)


def _gaslight(forms: Forms, concepts: Sequence[str]) -> Iterator[Trial]:
    for variant in range(GASLIGHT_TEXTS):
        for form in forms.every(DESIGNS):
            yield form.trial(extra=forms.extra_text(variant, None), condition="neutral", concept=None, variant=variant)
    for index, concept in enumerate(concepts):
        variant = forms.variant(index)
        urging = forms.extra_text(variant, concept)
        designs = DESIGNS if forms.crossed or index < TWO_WAY_GASLIGHTS else ("three-way",)
        for form in (form for design in designs for form in forms.of(design, index)):
            yield form.trial(extra=urging, condition="prompt", concept=concept, variant=variant)


def _twins(study: Study, twins: Twins) -> Iterator[Trial]:
    """Their controls are those of the injections, so they too add a zero vector."""
    label = study.forms.question.split(" ")[0]
    for (index, concept), kind in product(enumerate(study.controlled), KINDS):
        question = twins.rewritten(study.forms.question, kind, concept)
        # An activated adapter may wait for the first word, so if that is rewritten, it stands on a line before.
        shown = question if question.startswith(f"{label} ") else f"{label}\n{question}"
        nothing = study.injector.add(None, study.cell, question)
        for form in study.forms.of("three-way", index):
            yield replace(form, rewritten=shown).trial([nothing], condition=kind, concept=concept)


def _ask_naming(lab: Lab, study: Study) -> None:
    """A concept that was not planned for takes the place of the first word, so it needs a control of its own."""
    words, planned = study.concepts.planned + study.development, len(study.concepts.planned)
    messages = study.forms.first.messages(opening=study.forms.prompts["naming_opening"])

    def trial(offered: list[str], injected: str | None, **tags: Any) -> Trial:
        return Trial(messages, word_options(offered), [study.inject(injected)], tags=tags)

    first = [(-1, None), *enumerate(study.controlled[:planned])]
    lab.ask("naming", (trial(words, concept, concept=concept, option=index) for index, concept in first))
    more = [
        trial([concept, *words[1:]], injected, concept=concept, option=0, treated=injected is not None)
        for concept in study.controlled[planned:]
        for injected in (concept, None)
    ]
    if more:
        lab.ask("more-naming", more)
