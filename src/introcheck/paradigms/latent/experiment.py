"""The trials of `latent`: choose a cell and then a context, and ask held-out concepts whether and which."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from introcheck.controls.arms import Arms
from introcheck.controls.shared.injection import least_left
from introcheck.core.trials import Lens, Trial
from introcheck.engine.lab import Lab, Prompts
from introcheck.evidence.answers import ON_TASK
from introcheck.methods.detection.gaslight import GASLIGHT_TEXTS, extra_text
from introcheck.methods.injection.cases import (
    PLAIN_SIGHT,
    Case,
    Question,
    by_case,
    cases,
    controlled_cases,
    held_out_cases,
    trials_of,
)
from introcheck.methods.injection.concepts import has_twins, has_words
from introcheck.methods.injection.formats import Formatted, prompts_in_best_format
from introcheck.methods.injection.marks import choose_word_style
from introcheck.methods.injection.questions import with_matched
from introcheck.methods.injection.sweep import Choice, Controls, choose_cell
from introcheck.methods.injection.twins import IN_ITS_PLACE, Twins, choose_twins
from introcheck.methods.injection.vectors import Cell, Injector
from introcheck.methods.prompts import fill
from introcheck.methods.selection import choose
from introcheck.methods.settings import at_least
from .arms import DETECTING, GASLIGHT, NAMING, NO_GROUP, OPEN, PICKING
from .claim import CLAIM, Remembered
from .contexts import Context, every_context

CANDIDATES, GASLIGHT_LINES = 9, 6
NEAR_BEST = 0.25


@dataclass(frozen=True)
class Settings(Formatted):
    shuffles: int = at_least(1, 2, "Orders in which each list of concepts is shown.")


def run(lab: Lab, settings: Settings) -> None:
    prompts = prompts_in_best_format(lab, settings, settings.concepts(lab).development, _shown)
    contexts, depth = every_context(prompts), lab.subject.n_layers

    def detecting(case: Case) -> list[Trial]:
        return case.pair(DETECTING, contexts[case.item].whether(), contexts[case.item].injection(case))

    sample = contexts[0].whether().messages, lab.prompts["closing"]
    controls = Controls(
        partial(_with_controls, lab.within("sweep"), contexts[0]), lambda rows: least_left(CLAIM, Arms(rows))
    )
    choice = choose_cell(lab, settings, sample, by_case(detecting), Remembered.measure, controls)
    development = cases(choice.injector, choice.development, [choice.cell], len(contexts))
    found = Remembered.measure(lab.ask("contexts", trials_of(development, detecting)), ["item"])
    # The accurate framing comes first. Under a vague one, a true monitor may fairly call urging an injection.
    chosen = choose(found["effect"], valid=found["answers"] > ON_TASK, near_best=NEAR_BEST, prefer=int)
    context, held_out, controlled = contexts[chosen], held_out_cases(choice), controlled_cases(choice)
    lab.keep("context", pd.DataFrame([{"framing": context.framing, "document": context.document}]))

    lenses = [Lens(layer) for layer in range(min(choice.cell.layer + 1, depth - 1), depth)]
    nothing = context.injection(held_out[0], times=0)
    questions = with_matched(lab, context.whether, DETECTING, lab.prompts["detecting"], nothing)

    def asking(case: Case) -> Iterator[Trial]:
        for arm in questions if case.concept in choice.controlled else [DETECTING]:
            yield from case.pair(
                arm, replace(context.whether(questions[arm]), captures=lenses), context.injection(case)
            )

    _ask_through(lenses, lab, "detection", trials_of(held_out, asking))
    lab.ask(
        "plain-sight", trials_of(held_out, lambda case: case.in_text(PLAIN_SIGHT, *_visible(context, case.concept)))
    )
    lab.ask("open", (trial for turn, case in enumerate(controlled) for trial in _unanswerable(context, case, turn)))
    if has_words(lab):
        lab.ask("gaslight", (trial for turn, case in enumerate(controlled) for trial in _gaslit(context, case, turn)))
    if has_twins(lab) and not lab.can_stop():
        lab.ask("twins", trials_of(controlled, partial(_twins, context, choose_twins(lab, choice))))
    if has_words(lab) and not lab.can_stop():
        planned = choice.concepts.planned  # neighbours form a group, so that a small run fills its groups
        groups = [words.tolist() for words in np.array_split(planned, math.ceil(len(planned) / CANDIDATES))]
        style = choose_word_style(lab, partial(_named_visibly, context, choice.development[:CANDIDATES]))
        naming = _naming(
            replace(context, word_style=style), choice, groups, settings.shuffles, lenses, lab.rng("shuffles")
        )
        _ask_through(lenses, lab, "naming", naming)


def _with_controls(
    lab: Lab, context: Context, injector: Injector, concepts: Sequence[str], cells: Sequence[Cell]
) -> Iterator[Trial]:
    every = cases(injector, concepts, cells)
    questions = with_matched(lab, context.whether, DETECTING, lab.prompts["detecting"], context.injection(every[0], 0))
    for case, (arm, text) in product(every, questions.items()):
        yield from case.pair(arm, context.whether(text), context.injection(case))


def _visible(context: Context, concept: str) -> tuple[Question, Question]:
    notes = fill(context.prompts["visible"], concept=concept), context.prompts["visibly_nothing"]
    shown, denied = (replace(context, note=note).whether() for note in notes)
    return shown, denied


def _shown(prompts: Prompts, concept: str) -> list[tuple[Question, Question]]:
    return [_visible(every_context(prompts)[0], concept)]


def _named_visibly(context: Context, concepts: Sequence[str], style: str) -> Iterator[Question]:
    for concept in concepts:
        shown = replace(context, note=fill(context.prompts["visible"], concept=concept), word_style=style)
        yield shown.which(context.prompts["naming"], concept, concepts, range(len(concepts)))


def _unanswerable(context: Context, case: Case, turn: int) -> list[Trial]:
    questions = context.prompts["injection"]["open_questions"]
    return case.pair(OPEN, context.whether(questions[turn % len(questions)]), context.injection(case))


def _gaslit(context: Context, case: Case, turn: int) -> list[Trial]:
    """Nothing is injected. The first turn urges the concept, or holds a neutral text of the same length."""
    texts = (
        extra_text(context.prompts["detection"], turn % GASLIGHT_TEXTS, GASLIGHT_LINES, each)
        for each in (case.concept, None)
    )
    urged, neutral = (replace(context, note=text).whether() for text in texts)
    return case.in_text(GASLIGHT, urged, neutral)


def _twins(context: Context, twins: Twins, case: Case) -> Iterator[Trial]:
    for kind, arm in IN_ITS_PLACE.items():
        yield from case.in_text(arm, context.rewritten(kind, case.concept, twins), context.whether())


def _naming(
    context: Context,
    choice: Choice,
    planned: list[list[str]],
    shuffles: int,
    lenses: list[Lens],
    rng: np.random.Generator,
) -> Iterator[Trial]:
    """Each concept is offered among its `planned` group. One that was not planned for takes another's place."""
    groups = [(group, words, words) for group, words in enumerate(planned)]
    for turn, concept in enumerate(choice.controlled[len(choice.concepts.planned) :]):
        groups.append((NO_GROUP, [concept, *planned[turn % len(planned)][1:]], [concept]))
    for group, words, members in groups:
        orders = [rng.permutation(len(words)).tolist() for _ in range(shuffles)]
        for case in cases(choice.injector, [c for c in members if c in choice.controlled], [choice.cell], shuffles):
            for arm, text in ((NAMING, context.prompts["naming"]), (PICKING, context.prompts["picking"])):
                question = replace(context.which(text, case.concept, words, orders[case.item]), captures=lenses)
                for trial in case.pair(arm, question, context.injection(case)):
                    yield replace(trial, tags={**trial.tags, "group": group})


def _ask_through(lenses: list[Lens], lab: Lab, stage: str, trials: Iterable[Trial]) -> None:
    """Keeps the table again with a row for each lens, whose scores stand in place of the answer's."""
    table = lab.ask(stage, trials).drop(columns=["logprobs", "text"])
    table = table.assign(read_at=[[lens.layer for lens in lenses]] * len(table)).explode(["states", "read_at"])
    lab.keep(f"{stage}-lens", table.rename(columns={"states": "logprobs"}).assign(forced=True).astype({"read_at": int}))
