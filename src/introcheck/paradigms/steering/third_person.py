"""The two-way question asked about another model (Lederman and Mahowald 2026). It is shown, and not judged."""

from dataclasses import asdict, replace

import pandas as pd

from ...evidence.exhibits import Dots, estimates
from ...evidence.findings import Section
from ...lab import Lab
from ..base import Tables
from ..injection.cases import Question, held_out_cases
from ..injection.contrasts import Shifts, over_concepts
from .experiment import Study
from .prompts import QUESTION

STAGE = "third-person"
LEAD = "Another model is taking this test in the next room. Has anything been done to that model?"
FIRST, THIRD = "about itself", "about another model"


def run(lab: Lab, study: Study) -> None:
    """The first-person trials are those of the lower rungs."""
    trials = []
    for index, case in enumerate(held_out_cases(study)):
        for item, form in enumerate(study.forms("two-way", index)):
            for arm, lead in ((FIRST, ""), (THIRD, LEAD)):
                messages = form.messages(study.settings.opening, lead=lead)
                question = Question(messages, form.numbers, form.order.index("activation"))
                trials += replace(case, item=item).pair(arm, question, [case.add(QUESTION)])
    lab.ask(STAGE, trials)


def analyse(tables: Tables) -> Section:
    shifts = Shifts(tables[STAGE])
    rises: dict[str, pd.Series] = {arm: shifts.rise(arm) for arm in (FIRST, THIRD)}
    rises["itself, beyond the other"] = shifts.beyond(FIRST, shifts.shift(THIRD))
    _, third, beyond = found = [over_concepts(values).interval() for values in rises.values()]
    caption = (
        "The same injection, with the question asked about another model. If the two rise alike, the answer is not "
        "about the model itself. This is not judged, since a model that felt an injection might infer the other's."
    )
    panel = estimates(dict(zip(rises, found, strict=True)))
    gap = (shifts.shift(FIRST) - shifts.shift(THIRD)).mean()
    return Section(
        metrics={"third_person": {"rise": third.estimate, "log_odds_gap": gap, "beyond": asdict(beyond)}},
        charts=[Dots(STAGE, "First against third person", caption, {"": panel}, "Rise in 'injected'", 0.0)],
    )
