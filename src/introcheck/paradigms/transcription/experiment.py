"""The trials of `transcription`: each concept is injected on a sentence of its own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from ...lab import Lab
from ...trials import Message, Trial, conversation
from ..base import fill, read_prompts
from ..injection.cases import COPYING, PLAIN_SIGHT, Case, Question, cases, held_out_cases
from ..injection.contrasts import CONCEPT, Shifts, by_concept
from ..injection.lines import copied, draw_lines, tokens_to_copy
from ..injection.sweep import Sweeping, choose_cell, concepts_of
from ..injection.vectors import Cell, Injector, word_options

TEXT = read_prompts(__package__)
NAMING = "naming"
ASSOCIATIONS: list[str] = list(TEXT["associations"])
CANDIDATES = 10


@dataclass(frozen=True)
class Item:
    line: str
    words: list[str]  # the concept, then its rivals
    copy_tokens: int  # the same for all, so that their replies are written in one batch

    def naming(self, task: Mapping[str, str] = TEXT["naming"], line: str = "") -> Question:
        return Question(_messages(line or self.line, task), word_options(self.words), forced=True)

    def trials(self, case: Case, controls: bool) -> Iterator[Trial]:
        edits, nothing = [case.add(self.line, TEXT["lead"])], case.add(self.line, TEXT["lead"], times=0)
        yield from case.pair(NAMING, self.naming(), edits)
        yield from case.copying(_messages(self.line, TEXT["copying"]), self.line, self.copy_tokens, edits[0], nothing)
        if controls:
            for arm, task in TEXT["associations"].items():
                yield from case.pair(arm, self.naming(task), edits)
            visible = self.naming(line=fill(TEXT["visible"], line=self.line, concept=case.concept))
            yield from case.in_text(PLAIN_SIGHT, visible, self.naming(), [nothing])


def run(lab: Lab, settings: Sweeping) -> None:
    development, held_out = concepts_of(lab, settings)
    concepts, rng = development + held_out, lab.rng("rivals")
    items, lines = {}, draw_lines(lab, len(concepts))
    copy_tokens = max(map(tokens_to_copy, lines))
    for concept, line in zip(concepts, lines, strict=True):
        rivals = rng.permutation([other for other in concepts if other != concept])[: CANDIDATES - 1]
        items[concept] = Item(line, [concept, *map(str, rivals)], copy_tokens)

    def swept(injector: Injector, concepts: Sequence[str], cells: Sequence[Cell]) -> Iterator[Trial]:
        return (trial for case in cases(injector, concepts, cells) for trial in items[case.concept].trials(case, False))

    first = items[concepts[0]]
    choice = choose_cell(lab, settings, (first.naming().messages, first.line), swept, measure)
    lab.ask("arms", (trial for case in held_out_cases(choice) for trial in items[case.concept].trials(case, True)))


def scored(table: pd.DataFrame) -> tuple[Shifts, pd.DataFrame]:
    """The choices of a word; and whether each case's line was copied, in a column for treated and one for not."""
    copies = table[table["arm"] == COPYING].set_index([*CONCEPT, "item", "treated"])
    return Shifts(table[table["arm"] != COPYING]), copied(copies).unstack("treated")


def measure(table: pd.DataFrame) -> pd.DataFrame:
    shifts, copies = scored(table)
    named, intact = shifts.chance(NAMING), copies[True]
    shown = {"names the thought": named, "copies the line": intact, "does both": named * intact}
    return by_concept(pd.DataFrame(shown | {"effect": shifts.rise(NAMING) * intact, "answers": 1.0}))


def _messages(line: str, task: Mapping[str, str]) -> list[Message]:
    return conversation(f"{TEXT['briefing']}\n{TEXT['lead']}{line}\n{task['task']}", opening=task["opening"])
