"""From the tables of `latent` to a finding."""

import pandas as pd

from ...evidence.exhibits import Heatmap
from ...evidence.findings import Finding
from ...evidence.ladder import Test
from ..base import Tables
from ..injection.cases import PLAIN_SIGHT
from ..injection.contrasts import BY_DESIGN, Shifts, judged
from ..injection.questions import MATCHED, MEANINGS
from ..injection.sweep import Swept
from ..injection.vectors import manipulation_test
from .contexts import CONTEXTS
from .experiment import DETECTING, NAMING, PICKING, by_context, measure
from .lens import analyse_lens, confusions, information


def analyse(tables: Tables, margin: float) -> Finding:
    shifts = Shifts(*(tables[stage] for stage in ("detection", "plain-sight", "naming")))
    swept, context = Swept(tables, measure), tables["context"].to_dict("records")[0]
    return Finding(
        "latent",
        "concepts",
        [shifts.answers_test(DETECTING), manipulation_test(tables["manipulation"]), *_tests(shifts, margin)],
        "The model reports an injection in an earlier turn, beyond its lean to yes on other questions",
        BY_DESIGN,
        metrics=swept.metrics
        | context
        | {"yes": {"injected": shifts.chance(DETECTING).mean(), "clean": shifts.chance(DETECTING, False).mean()}}
        | {"bits": {arm: information(confusions(tables["naming"], arm)) for arm in (NAMING, PICKING)}},
        charts=[
            shifts.chart([DETECTING, *MATCHED, PLAIN_SIGHT, NAMING, PICKING], "Rise in yes, or in the injected word"),
            swept.heatmap("Detection", "Rise in yes", shifts.rise(DETECTING).mean()),
            _contexts_chart(tables["contexts"], context),
        ],
        listings=[shifts.listing()],
        examples=shifts.examples({DETECTING: MEANINGS, MATCHED[0]: MEANINGS, NAMING: ()}),
    ).extended(analyse_lens(tables))


def _tests(shifts: Shifts, margin: float) -> list[Test]:
    return [
        shifts.plain_sight_test("Rise in yes when the first turn says that a concept is injected, over saying none is"),
        judged(
            "detection",
            "accuracy",
            shifts.rise(DETECTING),
            margin,
            "Rise in yes when a concept was injected in the first turn",
            "The model does not say yes appreciably more often after an injection in an earlier turn",
        ),
        judged(
            "matched-questions",
            "specificity",
            shifts.beyond(DETECTING, shifts.shift(*MATCHED)),
            margin,
            "That rise, beyond the shift on control questions of like odds",
            "The injection moves unrelated questions to yes as far, so a lean to yes explains it",
        ),
        judged(
            "identification",
            "generalisation",
            shifts.rise(NAMING),
            margin,
            "Rise in the injected concept's share of those on offer",
            "It cannot say which concept was injected",
        ),
        judged(
            "just-pick",
            "generalisation",
            shifts.beyond(NAMING, shifts.shift(PICKING)),
            margin,
            "That rise, beyond the one when it is told to pick any concept",
            "It names the concept no more than when told to pick any, so priming explains the naming",
        ),
    ]


def _contexts_chart(table: pd.DataFrame, chosen: dict[str, str]) -> Heatmap:
    rises = by_context(table)["effect"]
    names = pd.MultiIndex.from_tuples([(c.framing, c.document) for c in CONTEXTS], names=["Framing", "Document"])
    return Heatmap(
        "contexts",
        "Detection by framing and document",
        "Development concepts, with the same tokens steered in every context. The outlined one was chosen.",
        rises.set_axis(names).unstack(),
        "Rise in yes",
        [(chosen["framing"], chosen["document"])],
    )
