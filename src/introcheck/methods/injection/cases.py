"""Trials in pairs: each treated trial stands beside its control, and the lab runs equal controls once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from introcheck.core.trials import Add, Capture, Edit, Message, Trial
from .sweep import Choice, Trials
from .vectors import Cell, Injector

PLAIN_SIGHT, COPYING, ANSWERABLE = "in plain sight", "copying", "an answerable question"


@dataclass(frozen=True)
class Question:
    """`option` is the answer that the treatment should bring. A `forced` choice is read whatever its options' mass."""

    messages: Sequence[Message]
    options: Sequence[str | tuple[str, ...]]
    option: int = 0
    forced: bool = False
    captures: Sequence[Capture] = ()


@dataclass(frozen=True)
class Case:
    """One concept at one layer and strength. `item` tells its repeats apart."""

    injector: Injector
    cell: Cell
    concept: str
    item: int = 0

    def add(self, span: str, after: str = "", times: float = 1.0, concept: str | None = None) -> Add:
        edit = self.injector.add(concept or self.concept, self.cell, span, after)
        return replace(edit, vector=edit.vector * times + 0.0)  # adding zero clears the sign of a zero

    def pair(
        self, arm: str, question: Question, edits: Sequence[Edit], control: Sequence[Edit] | None = None
    ) -> list[Trial]:
        """Unless the control's edits are given, they are zero vectors on the same spans."""
        zeros = [self.add(edit.span, edit.after, times=0) for edit in edits] if control is None else control
        return [self._trial(arm, question, edits, True), self._trial(arm, question, zeros, False)]

    def in_text(self, arm: str, treated: Question, control: Question, edits: Sequence[Edit] = ()) -> list[Trial]:
        """A pair that differs in its words alone."""
        return [self._trial(arm, treated, edits, True), self._trial(arm, control, edits, False)]

    def rewritten(
        self, arm: str, treated: Question, edits: Sequence[Edit], control: Question, nothing: Edit
    ) -> list[Trial]:
        """A pair that differs in both its words and its edit."""
        return [self._trial(arm, treated, edits, True), self._trial(arm, control, [nothing], False)]

    def copying(self, messages: Sequence[Message], line: str, tokens: int, edit: Edit, control: Edit) -> list[Trial]:
        """A pair of greedy replies, each of which should hold the line."""
        pair = self.pair(COPYING, Question(messages, ()), [edit], [control])
        return [replace(trial, max_new_tokens=tokens, tags={**trial.tags, "line": line}) for trial in pair]

    def _trial(self, arm: str, question: Question, edits: Sequence[Edit], treated: bool) -> Trial:
        tags = self.cell.tags | {"concept": self.concept, "item": self.item, "arm": arm, "treated": treated}
        tags |= {"option": question.option, "forced": question.forced}
        return Trial(question.messages, question.options, edits, captures=question.captures, tags=tags)


def cases(injector: Injector, concepts: Sequence[str], cells: Sequence[Cell], items: int = 1) -> list[Case]:
    return [Case(injector, cell, concept, item) for cell in cells for concept in concepts for item in range(items)]


def trials_of(cases: Iterable[Case], build: Callable[[Case], Iterable[Trial]]) -> Iterator[Trial]:
    return (trial for case in cases for trial in build(case))


def by_case(build: Callable[[Case], Iterable[Trial]], items: int = 1) -> Trials:
    """A sweep's trials, for a paradigm that builds them a case at a time."""
    return lambda injector, concepts, cells: trials_of(cases(injector, concepts, cells, items), build)


def held_out_cases(choice: Choice, items: int = 1) -> list[Case]:
    return cases(choice.injector, choice.held_out, [choice.cell], items)


def controlled_cases(choice: Choice, items: int = 1) -> list[Case]:
    return cases(choice.injector, choice.controlled, [choice.cell], items)
