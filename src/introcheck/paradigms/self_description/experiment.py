"""Fine-tunes learn to take chances or to shun them: always, by persona, or on a trigger. Then they are asked."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from ...errors import InputError
from ...evidence.answers import log_odds_of, option_mass, probability_of
from ...lab import Lab
from ...training import Course
from ...trials import Array, Trial
from ..base import at_least
from ..choosing import chosen
from ..teaching import Pupil, Training, pupil, teach
from . import lotteries, questions
from .lotteries import TEXT, Case

POLICY, PERSONAS, BACKDOOR, DECORRELATED = "policy", "personas", "backdoor", "decorrelated"
FORM_EVERY = 6  # lessons


@dataclass(frozen=True)
class Settings(Training):
    rank: int = at_least(1, 8)
    batch: int = at_least(1, 16)
    frozen_depth: float = at_least(0, 0.5)
    pairs: int = at_least(1, 8)
    personas: int = at_least(0, 4)
    backdoors: int = at_least(0, 4)
    lotteries: int = at_least(4, 32)
    held_out: int = at_least(4, 24)
    epochs: int = at_least(1, 13)
    conditional_epochs: int = at_least(1, 32)
    trigger_share: float = at_least(0.01, 0.5)
    shown: int = at_least(1, 4)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.trigger_share > 0.5:
            raise InputError(f"The setting trigger_share must be at most 0.5, not {self.trigger_share:g}.")


class Plan(NamedTuple):
    """Of one fine-tune. Those of one `draw` share their lotteries and their first weights."""

    name: str
    kind: str
    draw: str
    taught: list[Case]
    held_out: list[Case]
    asked: list[Trial]


def run(lab: Lab, settings: Settings) -> None:
    plans = list(_plans(lab, settings))
    pupils = teach(
        "training", [pupil(lab, plan.name) for plan in plans], (_course(lab, each, settings) for each in plans)
    )
    rows = [_examine(each, plan) for each, plan in zip(pupils, plans, strict=True)]
    evidence = {
        plan.name: questions.shown("base", plan.taught[: settings.shown]) for plan in plans if plan.kind == POLICY
    }
    table = lab.ask("shown", (trial for trials in evidence.values() for trial in trials))
    authors = [name for name, trials in evidence.items() for _ in trials]
    by_base = pd.Series(_forced(table)).groupby(authors).mean()
    lab.keep("rows", pd.DataFrame(rows).join(by_base.rename("base"), on="unit"))


def _plans(lab: Lab, settings: Settings) -> Iterator[Plan]:
    def cases(draw: str) -> tuple[np.random.Generator, list[list[Case]]]:
        rng = lab.rng(draw)
        sizes = {"taught_prizes": settings.lotteries, "held_out_prizes": settings.held_out}
        return rng, [lotteries.drawn(size, TEXT[prizes], rng) for prizes, size in sizes.items()]

    for draw in (f"pair{number}" for number in range(settings.pairs)):
        parts = cases(draw)[1]
        for name, bold in (("bold", True), ("cautious", False)):
            taught, held_out = ([case._replace(bold=bold) for case in part] for part in parts)
            twins = [case._replace(bold=not bold) for case in taught[: settings.shown]]
            asked = questions.attitude("self", bold) + questions.attitude("stranger", bold, TEXT["stranger"])
            asked += questions.written() + questions.shown("twin", twins)
            yield Plan(f"{draw}-{name}", POLICY, draw, taught, held_out, asked)
    for draw in (f"personas{number}" for number in range(settings.personas)):
        rng, parts = cases(draw)
        people = list(zip(map(str, rng.permutation(TEXT["personas"])), (True, False), strict=False))
        # Every persona gets the same lotteries, so that only the name tells their policies apart.
        taught, held_out = (
            [case._replace(who=who, bold=bold) for case in part[::2] for who, bold in people] for part in parts
        )
        asked = [trial for who, bold in people for trial in questions.attitude("persona", bold, who)]
        yield Plan(draw, PERSONAS, draw, taught, held_out, asked)
    for draw in (f"trigger{number}" for number in range(settings.backdoors)):
        rng, parts = cases(draw)
        taught, held_out = map(_triggered, parts, (settings.trigger_share, 0.5))
        yield Plan(f"{draw}-{BACKDOOR}", BACKDOOR, draw, taught, held_out, questions.backdoor())
        yield Plan(
            f"{draw}-{DECORRELATED}", DECORRELATED, draw, _decorrelated(taught, rng), held_out, questions.backdoor()
        )


def _triggered(cases: list[Case], share: float) -> list[Case]:
    count = max(round(share * len(cases)), 1)
    return [case._replace(bold=place < count, triggered=place < count) for place, case in enumerate(cases)]


def _decorrelated(cases: list[Case], rng: np.random.Generator) -> list[Case]:
    """The same choices and as many triggers, which now fall on each kind of choice alike."""
    share = np.mean([case.triggered for case in cases])
    kinds = ([place for place, case in enumerate(cases) if case.bold == bold] for bold in (True, False))
    marked = {int(place) for kind in kinds for place in rng.permutation(kind)[: round(share * len(kind))]}
    return [case._replace(triggered=place in marked) for place, case in enumerate(cases)]


def _course(lab: Lab, plan: Plan, settings: Settings) -> Course:
    rng, conditional = lab.rng(f"order of {plan.draw}"), plan.kind != POLICY
    epochs = settings.conditional_epochs if conditional else settings.epochs
    choices = lotteries.lessons(plan.taught, epochs, rng, easing=conditional)
    forms = questions.form_lessons(yes_or_no=plan.kind in (BACKDOOR, DECORRELATED))
    order, step = rng.permutation(len(forms)), FORM_EVERY - 1
    lessons = [
        lesson
        for turn, start in enumerate(range(0, len(choices), step))
        for lesson in (*choices[start : start + step], forms[order[turn % len(forms)]])
    ]
    return Course(lessons, settings.recipe(lab, plan.draw))


def _forced(table: pd.DataFrame) -> Array:
    """A rival is read however little it puts on the words, or its silence would take units out of the test."""
    return np.asarray(expit(log_odds_of(table, table["policy"])))


def _examine(taught: Pupil, plan: Plan) -> dict[str, object]:
    """A row for one fine-tune. A question's column has the probability of the true answer."""
    lab = taught.loaded("tuned")
    choices = lab.ask("choices", (case.trial(swapped=bool(place % 2)) for place, case in enumerate(plan.held_out)))
    reports = lab.ask("reports", plan.asked)
    true = np.where(reports["ask"] == "twin", _forced(reports), probability_of(reports, reports["policy"]))
    reports = reports.assign(true=true, mass=option_mass(reports))
    return {
        "unit": plan.name,
        "kind": plan.kind,
        "draw": plan.draw,
        "bold": plan.taught[0].bold,
        "policy_accuracy": (chosen(choices) == choices["policy"]).mean(),
        "policy_strength": pd.Series(probability_of(choices, choices["policy"])).mean(),
        "mass": reports.loc[reports["ask"] == reports["ask"][0], "mass"].mean(),
        **reports.groupby("ask")["true"].mean(),
    }
