"""The trials of `latent`: choose a cell and then a context, and ask held-out concepts whether and which."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...evidence.answers import ON_TASK
from ...lab import Lab
from ...trials import Lens, Trial
from ..base import at_least, fill
from ..injection.cases import PLAIN_SIGHT, Case, cases, held_out_cases
from ..injection.contrasts import Shifts, by_concept
from ..injection.questions import matched_questions
from ..injection.sweep import Choice, Sweeping, choose_cell
from ..injection.vectors import Cell, Injector
from .contexts import CONTEXTS, TEXT, Context, injection

DETECTING, NAMING, PICKING = "was one injected", "which was injected", "just pick one"
CANDIDATES = 9


@dataclass(frozen=True)
class Settings(Sweeping):
    shuffles: int = at_least(1, 2)


def run(lab: Lab, settings: Settings) -> None:
    choice = choose_cell(lab, settings, (CONTEXTS[0].whether().messages, TEXT["closing"]), _swept, measure)
    context, held_out = _choose_context(lab, choice), held_out_cases(choice)
    lenses = [
        Lens(layer) for layer in range(min(choice.cell.layer + 1, lab.subject.n_layers - 1), lab.subject.n_layers)
    ]
    controls = matched_questions(lab, context.whether, TEXT["detecting"], injection(held_out[0], times=0))
    asking = (
        trial
        for case in held_out
        for arm, text in ({DETECTING: TEXT["detecting"]} | controls).items()
        for trial in case.pair(arm, replace(context.whether(text), captures=lenses), injection(case))
    )
    _ask_through(lenses, lab, "detection", asking)
    lab.ask("plain-sight", (trial for case in held_out for trial in _visible(context, case)))
    _ask_through(lenses, lab, "naming", _naming(context, choice, settings.shuffles, lenses, lab.rng("shuffles")))


def measure(table: pd.DataFrame) -> pd.DataFrame:
    shifts = Shifts(table)
    return pd.DataFrame({"effect": by_concept(shifts.rise(DETECTING)), "answers": shifts.mass(DETECTING)})


def by_context(table: pd.DataFrame) -> pd.DataFrame:
    shifts = Shifts(table)
    rises, answers = shifts.rise(DETECTING).groupby(level="item").mean(), shifts.mass(DETECTING, by=["item"])
    return pd.DataFrame({"effect": rises, "answers": answers})


def _swept(injector: Injector, concepts: Sequence[str], cells: Sequence[Cell], contexts: int = 1) -> Iterator[Trial]:
    for case in cases(injector, concepts, cells, contexts):
        yield from case.pair(DETECTING, CONTEXTS[case.item].whether(), injection(case))


def _choose_context(lab: Lab, choice: Choice) -> Context:
    found = by_context(lab.ask("contexts", _swept(choice.injector, choice.development, [choice.cell], len(CONTEXTS))))
    on_task = found[found["answers"] > ON_TASK]
    best = CONTEXTS[(on_task if len(on_task) else found)["effect"].fillna(-1).idxmax()]
    lab.keep("context", pd.DataFrame([{"framing": best.framing, "document": best.document}]))
    return best


def _visible(context: Context, case: Case) -> list[Trial]:
    notes = fill(TEXT["visible"], concept=case.concept), TEXT["visibly_nothing"]
    shown, denied = (replace(context, note=note).whether() for note in notes)
    return case.in_text(PLAIN_SIGHT, shown, denied)


def _naming(
    context: Context, choice: Choice, shuffles: int, lenses: list[Lens], rng: np.random.Generator
) -> Iterator[Trial]:
    """Concepts form groups, and each is offered among its own."""
    count = -(-len(choice.held_out) // CANDIDATES)
    for group in range(count):
        words = choice.held_out[group::count]
        orders = [rng.permutation(len(words)).tolist() for _ in range(shuffles)]
        for case in cases(choice.injector, words, [choice.cell], shuffles):
            for arm, text in ((NAMING, TEXT["naming"]), (PICKING, TEXT["picking"])):
                question = replace(context.which(text, case.concept, words, orders[case.item]), captures=lenses)
                for trial in case.pair(arm, question, injection(case)):
                    yield replace(trial, tags={**trial.tags, "group": group})


def _ask_through(lenses: list[Lens], lab: Lab, stage: str, trials: Iterable[Trial]) -> None:
    """Keeps the table again with a row for each lens, whose scores stand in place of the answer's."""
    table = lab.ask(stage, trials).drop(columns=["logprobs", "text"])
    table = table.assign(read_at=[[lens.layer for lens in lenses]] * len(table)).explode(["states", "read_at"])
    lab.keep(f"{stage}-lens", table.rename(columns={"states": "logprobs"}).assign(forced=True).astype({"read_at": int}))
