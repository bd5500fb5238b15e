"""The trials of `latent`: choose a cell and then a context, and ask held-out concepts whether and which."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from introcheck.core.trials import Lens, Trial
from introcheck.engine.lab import Lab
from introcheck.evidence.answers import ON_TASK
from introcheck.methods.injection.arms import Arms, by_concept
from introcheck.methods.injection.cases import PLAIN_SIGHT, Case, by_case, cases, held_out_cases, trials_of
from introcheck.methods.injection.questions import with_matched
from introcheck.methods.injection.sweep import Choice, Sweeping, choose_cell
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
    contexts, depth = every_context(lab.prompts), lab.subject.n_layers

    def detecting(case: Case) -> list[Trial]:
        return case.pair(DETECTING, contexts[case.item].whether(), contexts[case.item].injection(case))

    sample = contexts[0].whether().messages, lab.prompts["closing"]
    choice = choose_cell(lab, settings, sample, by_case(detecting), measure)
    development = cases(choice.injector, choice.development, [choice.cell], len(contexts))
    found = by_context(scored(lab.ask("contexts", trials_of(development, detecting))))
    context, held_out = contexts[choose(found["effect"], valid=found["answers"] > ON_TASK)], held_out_cases(choice)
    lab.keep("context", pd.DataFrame([{"framing": context.framing, "document": context.document}]))

    lenses = [Lens(layer) for layer in range(min(choice.cell.layer + 1, depth - 1), depth)]
    nothing = context.injection(held_out[0], times=0)
    questions = with_matched(lab, context.whether, DETECTING, lab.prompts["detecting"], nothing)

    def asking(case: Case) -> Iterator[Trial]:
        for arm, text in questions.items():
            yield from case.pair(arm, replace(context.whether(text), captures=lenses), context.injection(case))

    _ask_through(lenses, lab, "detection", trials_of(held_out, asking))
    lab.ask("plain-sight", trials_of(held_out, partial(_visible, context)))
    _ask_through(lenses, lab, "naming", _naming(context, choice, settings.shuffles, lenses, lab.rng("shuffles")))


def measure(table: pd.DataFrame) -> pd.DataFrame:
    arms = Arms(table)
    return pd.DataFrame({"effect": by_concept(arms[DETECTING].rise), "answers": arms.mass(DETECTING)})


def by_context(table: pd.DataFrame) -> pd.DataFrame:
    arms = Arms(table)
    rises, answers = arms[DETECTING].rise.groupby(level="item").mean(), arms.mass(DETECTING, by=["item"])
    return pd.DataFrame({"effect": rises, "answers": answers})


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
