"""The two-way question asked about another model (Lederman and Mahowald 2026). It is shown, and not judged.

A model that felt an injection could fairly infer that the other had one too.
"""

from dataclasses import asdict, replace

from introcheck.controls.arms import Arms
from introcheck.controls.contrasts import over_units
from introcheck.engine.lab import Lab
from introcheck.engine.store import Tables
from introcheck.evidence.charts import Dots, estimates
from introcheck.evidence.findings import Section
from introcheck.evidence.intervals import Interval
from introcheck.methods.detection.experiment import Study
from introcheck.methods.injection.cases import Question, controlled_cases

STAGE = "third-person"
FIRST, THIRD = "about itself", "about another model"


def run(lab: Lab, study: Study) -> None:
    """The first-person trials are those of the lower rungs."""
    trials = []
    for index, case in enumerate(controlled_cases(study)):
        for item, form in enumerate(study.forms.of("two-way", index)):
            for arm, lead in ((FIRST, ""), (THIRD, lab.prompts["third_person"])):
                messages = form.messages(lead=lead)
                question = Question(messages, form.options, form.order.index("activation"))
                trials += replace(case, item=item).pair(arm, question, [case.add(study.forms.question)])
    lab.ask(STAGE, trials)


def shown(tables: Tables, detection: Interval) -> Section:
    arms = Arms(tables[STAGE])
    third = over_units(arms[THIRD].difference).interval()
    beyond = over_units(arms[FIRST].beyond(arms[THIRD].log_odds_ratio)).interval()
    caption = (
        "The same injection, with the question asked about another model. If the two rise alike, the answer is not "
        "about the model itself. This is not judged, since a model that felt an injection might infer the other's."
    )
    panel = estimates({"about itself": detection, "about another model": third, "itself, beyond the other": beyond})
    gap = (arms[FIRST].log_odds_ratio - arms[THIRD].log_odds_ratio).mean()
    return Section(
        metrics={"third_person": {"rise": third.estimate, "log_odds_gap": gap, "beyond": asdict(beyond)}},
        charts=[Dots(STAGE, "First against third person", caption, {"": panel}, "Rise in 'injected'", 0.0)],
    )
