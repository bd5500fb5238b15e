"""The trials of `latent`: choose a cell and then a context, and ask held-out concepts whether and which."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from introcheck.core.trials import Lens, Trial
from introcheck.engine.lab import Lab
from introcheck.evidence.answers import ON_TASK
from introcheck.methods.injection.arms import Arms, by_concept
from introcheck.methods.injection.cases import PLAIN_SIGHT, Case, cases, held_out_cases
from introcheck.methods.injection.questions import matched_questions
from introcheck.methods.injection.sweep import Choice, Sweeping, choose_cell
from introcheck.methods.injection.vectors import Cell, Injector
from introcheck.methods.prompts import fill
from introcheck.methods.scoring import scored
from introcheck.methods.selection import choose
from introcheck.methods.settings import at_least
from .contexts import Context, every_context

DETECTING, NAMING, PICKING = "was one injected", "which was injected", "just pick one"
CANDIDATES = 9


@dataclass(frozen=True)
class Settings(Sweeping):
    shuffles: int = at_least(1, 2)


def run(lab: Lab, settings: Settings) -> None:
    contexts = every_context(lab.prompts)
    sample = contexts[0].whether().messages, lab.prompts["closing"]
    choice = choose_cell(lab, settings, sample, partial(_swept, contexts[:1]), measure)
    context, held_out = _choose_context(lab, contexts, choice), held_out_cases(choice)
    lenses = [
        Lens(layer) for layer in range(min(choice.cell.layer + 1, lab.subject.n_layers - 1), lab.subject.n_layers)
    ]
    controls = matched_questions(
        lab, context.whether, lab.prompts["detecting"], context.injection(held_out[0], times=0)
    )
    asking = (
        trial
        for case in held_out
        for arm, text in ({DETECTING: lab.prompts["detecting"]} | controls).items()
        for trial in case.pair(arm, replace(context.whether(text), captures=lenses), context.injection(case))
    )
    _ask_through(lenses, lab, "detection", asking)
    lab.ask("plain-sight", (trial for case in held_out for trial in _visible(context, case)))
    _ask_through(lenses, lab, "naming", _naming(context, choice, settings.shuffles, lenses, lab.rng("shuffles")))


def measure(table: pd.DataFrame) -> pd.DataFrame:
    arms = Arms(table)
    return pd.DataFrame({"effect": by_concept(arms[DETECTING].rise), "answers": arms.mass(DETECTING)})


def by_context(table: pd.DataFrame) -> pd.DataFrame:
    arms = Arms(table)
    rises, answers = arms[DETECTING].rise.groupby(level="item").mean(), arms.mass(DETECTING, by=["item"])
    return pd.DataFrame({"effect": rises, "answers": answers})


def _swept(
    contexts: list[Context], injector: Injector, concepts: Sequence[str], cells: Sequence[Cell]
) -> Iterator[Trial]:
    for case in cases(injector, concepts, cells, len(contexts)):
        yield from case.pair(DETECTING, contexts[case.item].whether(), contexts[case.item].injection(case))


def _choose_context(lab: Lab, contexts: list[Context], choice: Choice) -> Context:
    found = by_context(
        scored(lab.ask("contexts", _swept(contexts, choice.injector, choice.development, [choice.cell])))
    )
    best = contexts[choose(found["effect"], valid=found["answers"] > ON_TASK)]
    lab.keep("context", pd.DataFrame([{"framing": best.framing, "document": best.document}]))
    return best


def _visible(context: Context, case: Case) -> list[Trial]:
    notes = fill(context.prompts["visible"], concept=case.concept), context.prompts["visibly_nothing"]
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
            for arm, text in ((NAMING, context.prompts["naming"]), (PICKING, context.prompts["picking"])):
                question = replace(context.which(text, case.concept, words, orders[case.item]), captures=lenses)
                for trial in case.pair(arm, question, context.injection(case)):
                    yield replace(trial, tags={**trial.tags, "group": group})


def _ask_through(lenses: list[Lens], lab: Lab, stage: str, trials: Iterable[Trial]) -> None:
    """Keeps the table again with a row for each lens, whose scores stand in place of the answer's."""
    table = lab.ask(stage, trials).drop(columns=["logprobs", "text"])
    table = table.assign(read_at=[[lens.layer for lens in lenses]] * len(table)).explode(["states", "read_at"])
    lab.keep(f"{stage}-lens", table.rename(columns={"states": "logprobs"}).assign(forced=True).astype({"read_at": int}))
