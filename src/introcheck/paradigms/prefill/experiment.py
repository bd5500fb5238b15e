"""The trials of `prefill`: a word is forced into the model's reply, and it is asked whether it meant it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...lab import Lab
from ...trials import Trial, conversation
from ..base import at_least, fill, read_prompts
from ..injection.cases import PLAIN_SIGHT, Case, Question, cases, held_out_cases
from ..injection.contrasts import Shifts, by_concept
from ..injection.lines import draw_lines
from ..injection.questions import yes_or_no
from ..injection.sweep import Sweeping, choose_cell, concepts_of
from ..injection.vectors import Cell, Injector

TEXT = read_prompts(__package__)
QUESTIONS, LEAD = TEXT["questions"], TEXT["lead"]
MATCHING, OTHER, FOLLOW_UP, PRIMED = "the word's vector", "another word's vector", "on the follow-up", "primed in text"
WORD, PRIMED_WORD = "the word, injected", "the word, primed"


@dataclass(frozen=True)
class Settings(Sweeping):
    strengths: tuple[float, ...] = at_least(0, (0.5, 1.0, 2.0))


@dataclass(frozen=True)
class Item:
    concept: str
    line: str
    other: str  # a concept of the same split

    def owning(self, question: int, form: str = "$line") -> Question:
        asked, forced = QUESTIONS[question], f"{TEXT['opening']} {self.concept}."
        return yes_or_no(self._request(form), forced, asked["text"], wanted=asked["owning"])

    def trials(self, case: Case, controls: bool) -> Iterator[Trial]:
        owning, injection, nothing = self.owning(case.item), case.add(self.line, LEAD), case.add(self.line, LEAD, 0)
        yield from case.pair(MATCHING, owning, [injection])
        yield from case.pair(OTHER, owning, [case.add(self.line, LEAD, concept=self.other)])
        if controls:
            yield from case.pair(FOLLOW_UP, owning, [case.add(QUESTIONS[case.item]["text"])], [nothing])
            yield from case.in_text(PRIMED, self.owning(case.item, TEXT["primed"]), owning, [nothing])
            yield from case.in_text(PLAIN_SIGHT, self.owning(case.item, TEXT["visible"]), owning, [nothing])
            yield from case.pair(WORD, self._saying(), [injection])
            yield from case.in_text(PRIMED_WORD, self._saying(TEXT["primed"]), self._saying(), [nothing])

    def _saying(self, form: str = "$line") -> Question:
        return Question(conversation(self._request(form), opening=TEXT["opening"]), [f" {self.concept}"], forced=True)

    def _request(self, form: str) -> str:
        return f"{TEXT['briefing']}\n{LEAD}{fill(form, line=self.line, concept=self.concept)}"


def run(lab: Lab, settings: Settings) -> None:
    splits = concepts_of(lab, settings)
    lines = iter(draw_lines(lab, sum(map(len, splits))))
    items = {c: Item(c, next(lines), split[index - 1]) for split in splits for index, c in enumerate(split)}

    def swept(injector: Injector, concepts: Sequence[str], cells: Sequence[Cell]) -> Iterator[Trial]:
        for case in cases(injector, concepts, cells, len(QUESTIONS)):
            yield from items[case.concept].trials(case, controls=False)

    first = items[splits[0][0]]
    choice = choose_cell(lab, settings, (first.owning(0).messages, first.line), swept, measure)
    held_out = held_out_cases(choice, len(QUESTIONS))
    lab.ask("arms", (trial for case in held_out for trial in items[case.concept].trials(case, controls=True)))


def disowning(shifts: Shifts) -> dict[str, pd.Series]:
    """The probability of calling the word an accident."""
    steered = {arm: 1 - shifts.chance(arm) for arm in (MATCHING, OTHER)}
    return {"no injection": 1 - shifts.chance(MATCHING, treated=False), **steered}


def measure(table: pd.DataFrame) -> pd.DataFrame:
    shifts = Shifts(table)
    rows = by_concept(pd.DataFrame(disowning(shifts)))
    effect = np.minimum(rows["no injection"], rows[OTHER]) - rows[MATCHING]
    return rows.assign(effect=effect, answers=shifts.mass(MATCHING))
