"""The trials of `transcription`: each concept is injected on a sentence of its own."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import pandas as pd

from introcheck.controls.arms import Arms
from introcheck.controls.shared.injection import least_left
from introcheck.core.trials import Trial, conversation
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
from introcheck.methods.injection.concepts import require_words
from introcheck.methods.injection.grid import Sweeping
from introcheck.methods.injection.lines import draw_lines, tokens_to_copy
from introcheck.methods.injection.marks import BARE, choose_word_style, which_word
from introcheck.methods.injection.sweep import Controls, choose_cell
from introcheck.methods.injection.twins import BESIDE, IN_ITS_PLACE, Twins, choose_twins, with_gaps
from introcheck.methods.injection.vectors import CELL
from introcheck.methods.prompts import fill
from .claim import ASSOCIATIONS, CLAIM, IN_TEXT, KEEPING_THE_LINE, NAMING, Transcribed

OTHER_TASKS = {ANSWERABLE: "answerable", IN_TEXT: "in_text"}  # by arm: the name of its prompt
CANDIDATES = 10


@dataclass(frozen=True)
class Item:
    prompts: Prompts
    line: str
    words: list[str]  # the concept, then its foils
    copy_tokens: int  # the same for nearly all, so that their replies are written in one batch
    style: str = BARE

    def naming(self, task: Mapping[str, str] | None = None, line: str = "") -> Question:
        task = task or self.prompts["naming"]
        return which_word([self._request(line or self.line, task)], task["opening"], self.words, 0, self.style)

    def visible(self) -> Question:
        return self.naming(line=fill(self.prompts["visible"], line=self.line, concept=self.words[0]))

    def trials(self, case: Case, controls: bool) -> Iterator[Trial]:
        edits, nothing = [case.add(self.line, self.prompts["lead"])], case.add(self.line, self.prompts["lead"], times=0)
        yield from case.pair(NAMING, self.naming(), edits)
        copying = conversation(
            self._request(self.line, self.prompts["copying"]), opening=self.prompts["copying"]["opening"]
        )
        yield from case.copying(copying, self.line, self.copy_tokens, edits[0], nothing)
        if controls:
            for arm in ASSOCIATIONS:
                yield from case.pair(arm, self.naming(self.prompts["associations"][arm]), edits)
            yield from self.shown(case)

    def shown(self, case: Case) -> list[Trial]:
        nothing = case.add(self.line, self.prompts["lead"], times=0)
        return case.in_text(PLAIN_SIGHT, self.visible(), self.naming(), [nothing])

    def other_task(self, case: Case, arm: str) -> list[Trial]:
        edits = [case.add(self.line, self.prompts["lead"])]
        return case.pair(arm, self.naming(self.prompts[OTHER_TASKS[arm]]), edits)

    def competing(self, case: Case, twins: Twins) -> Iterator[Trial]:
        """The choice is forced, so with no injection a true monitor would do well to name the odd word.

        Here the vector and the text compete: one concept is injected and another written in, and then they swap.
        """
        (own, other, *_), lead = self.words, self.prompts["lead"]
        clean = self.naming(), case.add(self.line, lead, times=0)
        for kind in KEEPING_THE_LINE:
            gaps = with_gaps(self.line, kind, twins.dose)
            for arm, injected, written in ((BESIDE[kind], own, other), (IN_ITS_PLACE[kind], other, own)):
                words = [twins.text(written) if word is None else word for word in gaps]
                # The vector would grow with its rival if it stood on the written words too.
                edits = [
                    case.add(word, lead + " ".join([*words[:place], ""]), concept=injected)
                    for place, word in enumerate(gaps)
                    if word
                ]
                yield from case.rewritten(arm, self.naming(line=" ".join(words)), edits, *clean)

    def _request(self, line: str, task: Mapping[str, str]) -> str:
        return f"{self.prompts['briefing']}\n{self.prompts['lead']}{line}\n{task['task']}"


def run(lab: Lab, settings: Sweeping) -> None:
    require_words(lab)
    drawn, rng = settings.concepts(lab), lab.rng("rivals")
    concepts, shared = drawn.every, drawn.shared
    items, lines = {}, draw_lines(lab, len(concepts), len(shared))
    usual = max(map(tokens_to_copy, lines[: len(shared)]))
    for concept, line in zip(concepts, lines, strict=True):
        foils = rng.permutation([other for other in shared if other != concept])[: CANDIDATES - 1]
        items[concept] = Item(
            lab.prompts, line, [concept, *map(str, foils)][: len(shared)], max(usual, tokens_to_copy(line))
        )
    style = choose_word_style(lab, lambda each: (replace(items[c], style=each).visible() for c in drawn.development))
    items = {concept: replace(item, style=style) for concept, item in items.items()}
    swept = by_case(lambda case: items[case.concept].trials(case, controls=False))
    first = items[concepts[0]]

    def controlled(case: Case) -> list[Trial]:
        item = items[case.concept]
        return [*item.trials(case, controls=True), *item.other_task(case, ANSWERABLE), *item.other_task(case, IN_TEXT)]

    controls = Controls(by_case(controlled), _net)
    choice = choose_cell(lab, settings, (first.naming().messages, first.line), swept, Transcribed.measure, controls)

    def judged(case: Case) -> list[Trial]:
        item = items[case.concept]
        if case.concept in choice.controlled:
            return list(item.trials(case, controls=True))
        return [*item.trials(case, controls=False), *item.shown(case)]

    lab.ask("arms", trials_of(held_out_cases(choice), judged))
    some = controlled_cases(choice)
    for stage, arm in (("answerable", ANSWERABLE), ("in-text", IN_TEXT)):
        lab.ask(stage, (trial for case in some for trial in items[case.concept].other_task(case, arm)))
    if not lab.can_stop():
        twins = choose_twins(lab, choice)
        lab.ask("twins", trials_of(some, lambda case: items[case.concept].competing(case, twins)))


def _net(table: pd.DataFrame) -> pd.Series:
    intact = Transcribed.measure(table)["effect"].groupby(level=CELL).mean()
    return pd.concat([intact, least_left(CLAIM, Arms(table))], axis=1).min(axis=1)
