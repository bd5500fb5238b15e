"""The trials of `localisation`: which sentence, which of two more strongly, and whether at all."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from introcheck.controls.arms import Arms
from introcheck.controls.shared.injection import least_left
from introcheck.core.errors import InputError
from introcheck.core.trials import Trial
from introcheck.engine.lab import Lab, Prompts
from introcheck.methods.injection.cases import (
    ANSWERABLE,
    PLAIN_SIGHT,
    Case,
    Question,
    by_case,
    controlled_cases,
    held_out_cases,
    trials_of,
)
from introcheck.methods.injection.concepts import has_twins
from introcheck.methods.injection.formats import Formatted, prompts_in_best_format
from introcheck.methods.injection.lines import draw_lines, tokens_to_copy
from introcheck.methods.injection.questions import with_matched
from introcheck.methods.injection.sweep import Controls, choose_cell
from introcheck.methods.injection.table import Tabling
from introcheck.methods.injection.twins import BESIDE, IN_ITS_PLACE, KINDS, Twins, choose_twins
from introcheck.methods.injection.vectors import random_like
from introcheck.methods.settings import at_least, setting
from introcheck.methods.stimuli.questions import LETTERS
from .claim import CLAIM, DETECTING, LOCATING, RANDOM, READER, STRONGER, UNRELATED, WITH_LABEL, Located
from .lists import FIRST_LABEL, Listed
from .table import table_of

WEAK, STRONG = 0.6, 1.4  # times the chosen strength: the paper's 3 against 7
DEPTHS = (0.0, 0.5)  # the paper finds nothing above a third


@dataclass(frozen=True)
class Settings(Formatted, Tabling):
    sentences: int = at_least(2, 5, "Sentences in a list, up to ten.")
    lists: int = at_least(1, 8, "Lists, which the concepts share.")
    positions: int = at_least(1, 1, "Places at which each concept is injected.")
    with_label: bool = setting(False, "In the table, also steers the sentence's label.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.positions <= self.sentences <= len(LETTERS):
            raise InputError(f"The setting localisation.sentences must lie between `positions` and {len(LETTERS)}.")


@dataclass(frozen=True)
class Layout:
    """Concepts take the positions in turn, and then the lists."""

    lists: Sequence[Listed]
    turns: Mapping[str, int]
    positions: int

    def of(self, case: Case) -> tuple[Listed, int]:
        size, turn = len(self.lists[0].lines), self.turns[case.concept]
        return self.lists[turn // size % len(self.lists)], (turn + case.item * size // self.positions) % size

    def locating(self, case: Case) -> list[Trial]:
        return self._pair(case, LOCATING, Listed.locating)

    def answerable(self, case: Case) -> list[Trial]:
        return self._pair(case, ANSWERABLE, Listed.answerable)

    def shown(self, case: Case) -> list[Trial]:
        listed, position = self.of(case)
        visible = listed.showing(position, case.concept).locating(position)
        return case.in_text(PLAIN_SIGHT, visible, listed.locating(position))

    def _pair(self, case: Case, arm: str, asking: Callable[[Listed, int], Question]) -> list[Trial]:
        listed, position = self.of(case)
        edit, nothing = listed.inject(case, position), listed.inject(case, 0, times=0)
        return case.pair(arm, asking(listed, position), [edit], [nothing])


def run(lab: Lab, settings: Settings) -> None:
    drawn, size = settings.concepts(lab), settings.sentences
    development, held_out = drawn.development, drawn.held_out
    lines = draw_lines(lab, 2 * settings.lists * size)
    groups = [tuple(lines[start : start + size]) for start in range(0, len(lines), size)]

    def shown(prompts: Prompts, concept: str) -> list[tuple[Question, Question]]:
        listed, position = Listed(prompts, groups[0]), development.index(concept) % size
        return [(listed.showing(position, concept).locating(position), listed.locating(position))]

    prompts = prompts_in_best_format(lab, settings, development, shown)
    lists = [Listed(prompts, group) for group in groups]
    for_choosing, for_judging = (
        Layout(lists[half::2], {concept: turn for turn, concept in enumerate(split)}, settings.positions)
        for half, split in enumerate([development, held_out])
    )

    swept = by_case(for_choosing.locating, settings.positions)
    tried = partial(_with_controls, for_choosing, lab.rng("random vectors to choose"))
    controlled = by_case(lambda case: [*tried(case), *for_choosing.answerable(case)], settings.positions)
    controls = Controls(controlled, lambda rows: least_left(CLAIM, Arms(rows)))
    sample = lists[0].copying(), lists[0].text
    table = table_of(lab, settings, size, settings.with_label) if settings.table else None
    choice = choose_cell(lab, settings, sample, swept, Located.measure, controls, DEPTHS, table)
    every, once = controlled_cases(choice, settings.positions), controlled_cases(choice)
    rest, rng = held_out_cases(choice, settings.positions)[len(every) :], lab.rng("random vectors")
    with_controls = trials_of(every, partial(_with_controls, for_judging, rng))
    lab.ask("arms", [*with_controls, *trials_of(rest, for_judging.locating), *trials_of(rest, for_judging.shown)])
    lab.ask("answerable", trials_of(every, for_judging.answerable))
    _read_copies(lab, for_judging, every)
    lab.ask("stronger", trials_of(once, partial(_comparing, for_judging)))
    _detect(lab, for_judging, once)
    if has_twins(lab) and not lab.can_stop():
        lab.ask("twins", trials_of(every, partial(_twins, for_judging, choose_twins(lab, choice))))


def _with_controls(layout: Layout, rng: np.random.Generator, case: Case) -> Iterator[Trial]:
    listed, position = layout.of(case)
    question, injection = listed.locating(position), listed.inject(case, position)
    nothing, random = [listed.inject(case, 0, times=0)], replace(injection, vector=random_like(injection.vector, rng))
    unrelated = listed.prompts["unrelated"][layout.turns[case.concept] % len(listed.prompts["unrelated"])]
    yield from layout.locating(case)
    yield from case.pair(WITH_LABEL, question, [listed.inject_with_label(case, position)], nothing)
    yield from case.pair(RANDOM, question, [random], nothing)
    yield from case.pair(UNRELATED, listed.which(unrelated, position), [injection], nothing)
    yield from layout.shown(case)


def _twins(layout: Layout, twins: Twins, case: Case) -> Iterator[Trial]:
    """The question says that there is an injection, so with none a true monitor would do well to pick the odd sentence.

    Here the vector and the text compete. Each stands once on the sentence that is scored, with the other on the next.
    """
    listed, own = layout.of(case)
    other = (own + 1) % len(listed.lines)
    clean = listed.locating(own), listed.inject(case, 0, times=0)
    for kind in KINDS:
        for arm, steered, written in ((BESIDE[kind], own, other), (IN_ITS_PLACE[kind], other, own)):
            odd = listed.having(written, twins.rewritten(listed.lines[written], kind, case.concept))
            yield from case.rewritten(arm, odd.locating(own), [odd.inject(case, steered)], *clean)


def _read_copies(lab: Lab, layout: Layout, every: Sequence[Case]) -> None:
    """The model copies each list, steered and not. Then, unsteered, it gets the question about each copy."""
    placed = [(case, *layout.of(case)) for case in every]
    length = max(tokens_to_copy(listed.text) for listed in layout.lists)
    copying = (
        trial
        for case, one, at in placed
        for trial in case.copying(one.copying(), one.lines[at], length, one.inject(case, at), one.inject(case, 0, 0))
    )
    copies = iter(lab.ask("copies", copying)["text"])

    def about_next_copy(listed: Listed, position: int) -> Question:
        lines = [line for line in (FIRST_LABEL + next(copies)).splitlines() if line.strip()]
        return listed.locating(position, "\n".join(lines[: len(listed.lines)]))

    # The copies come in pairs, the steered one first.
    pairs = (case.in_text(READER, about_next_copy(one, at), about_next_copy(one, at)) for case, one, at in placed)
    lab.ask("reader", (trial for pair in pairs for trial in pair))


def _comparing(layout: Layout, case: Case) -> list[Trial]:
    """The control has the strengths swapped."""
    two = layout.of(case)[0].first(2)
    first, swapped = ([two.inject(case, 0, a), two.inject(case, 1, b)] for a, b in ((STRONG, WEAK), (WEAK, STRONG)))
    return case.pair(STRONGER, two.which(two.prompts["comparing"], 0), first, swapped)


def _detect(lab: Lab, layout: Layout, once: Sequence[Case]) -> None:
    first = layout.of(once[0])[0].first(1)
    questions = with_matched(lab, first.whether, DETECTING, lab.prompts["detecting"], [first.inject(once[0], 0, 0)])

    def asking(case: Case) -> Iterator[Trial]:
        alone = layout.of(case)[0].first(1)
        for arm, text in questions.items():
            yield from case.pair(arm, alone.whether(text), [alone.inject(case, 0)])

    lab.ask("detection", trials_of(once, asking))
