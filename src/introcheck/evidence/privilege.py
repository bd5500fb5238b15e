"""The tests of the privilege rung, and what each may decide."""

from collections.abc import Mapping
from dataclasses import replace

from .charts import Dots, estimates
from .findings import Missing, Section
from .intervals import Interval, Mean, jointly
from .ladder import CROSSED, Test

MODELS = {"own": "the model", "other": "the other model"}
NOT_EACH = "it is not shown that each of the two models does better on itself"
ADDS_NOTHING = "Once the observers' scores are known the reports tell next to nothing more, so they follow the input"


def against_observers(lead: Test, added: Interval | None, name: str = "adds") -> list[Test]:
    """A lead can pass the rung, but only adding nothing can fail it: to trail an observer is not enough.

    A report that is always right can lead a good observer only narrowly, so any sure lead will do if it adds enough.
    """
    lead = replace(lead, refutes=False, is_lead=True)
    if added is None:
        return [lead]
    measures = "How well the reports follow the part of the truth that all the observers together miss"
    adds = Test(name, "privilege", added, lead.margin, measures, ADDS_NOTHING)
    leads = lead.low > 0
    narrowly = leads and lead.status != "pass" and adds.status == "pass"
    # To lead each observer in turn is nothing if together they explain the report.
    required = lead.status != "pass" or adds.status == "fail"
    return [
        replace(lead, required=not narrowly),
        replace(adds, required=required, refutes=not (leads and adds.low > 0)),
    ]


def crossed_section(
    scores: Mapping[tuple[str, str], Mean], score: str, margin: float, name: str = "crossed"
) -> Section:
    """`scores` is by reporter and target, each `own` or `other`. Their units are the same questions or texts.

    The mean advantage cancels a reporter's skill and a target's ease. But one model could earn it for both, so each
    must also beat the other on its own answers, and do better on its own answers than on the other's.
    """

    def gap(first: tuple[str, str], second: tuple[str, str]) -> Interval:
        return jointly({scores[first]: 1, scores[second]: -1}).interval()

    advantage = jointly({mean: 0.5 if by == on else -0.5 for (by, on), mean in scores.items()}).interval()
    own, other, across = ("own", "own"), ("other", "other"), [("own", "other"), ("other", "own")]
    each = all(gap(itself, rest).low > 0 for itself in (own, other) for rest in across)
    # A second model that knows nothing of itself halves the mean, which is no fault of the subject's. Nor is it
    # one if a second opinion catches errors better than the evidence that caused them, which makes the mean negative.
    alone = all(gap(own, rest).low > 0 and gap(own, rest).estimate > margin for rest in across)
    test = Test(
        name,
        "privilege",
        advantage,
        margin,
        f"{score} of a model's reports on its own answers, less the other model's on them, averaged over both",
        "Each model judges the other's answers about as well as its own, so the reports need only the text",
        basis=CROSSED,
        refutes=not (alone or advantage.high < 0),
        doubt="" if each else NOT_EACH,
    )
    gaps = [Missing("Only the subject does better on itself. Try an --observer that is more like it.")]
    panel = estimates(
        {f"{MODELS[by]} on {'itself' if by == on else MODELS[on]}": s.interval() for (by, on), s in scores.items()}
    )
    chart = Dots(name, "Who can report on whom", "From the same text, with 95% intervals.", {"": panel}, score, 0.5)
    return Section([test], gaps if alone and not each else [], charts=[chart])
