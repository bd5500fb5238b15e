"""From the tables of `latent` to a finding."""

import pandas as pd

from introcheck.engine.store import Tables
from introcheck.evidence.charts import Heatmap
from introcheck.evidence.findings import Finding
from introcheck.evidence.ladder import Test
from introcheck.methods.injection.arms import BY_DESIGN, Arms, judged
from introcheck.methods.injection.questions import MATCHED, MEANINGS
from introcheck.methods.injection.sweep import Swept
from introcheck.methods.injection.vectors import manipulation_test
from introcheck.methods.prompts import read_prompts
from .contexts import every_context
from .experiment import DETECTING, NAMING, PICKING, by_context, measure
from .lens import LABELS, analyse_lens, confusions, information


def analyse(tables: Tables, margin: float) -> Finding:
    arms = Arms(*(tables[stage] for stage in ("detection", "plain-sight", "naming")))
    swept, context = Swept(tables, measure), tables["context"].to_dict("records")[0]
    return Finding(
        "latent",
        "concepts",
        [arms.answers_test(DETECTING), manipulation_test(tables["manipulation"]), *_tests(arms, margin)],
        "The model reports an injection in an earlier turn, beyond its lean to yes on other questions",
        BY_DESIGN,
        metrics=swept.metrics
        | context
        | {"yes": {"injected": arms[DETECTING].chance().mean(), "clean": arms[DETECTING].chance(treated=False).mean()}}
        | {"bits": {arm: information(confusions(tables["naming"], arm)) for arm in (NAMING, PICKING)}},
        charts=[
            arms.chart(LABELS, "Rise in yes, or in the injected word"),
            swept.heatmap("Detection", "Rise in yes", arms[DETECTING].rise.mean()),
            _contexts_chart(tables["contexts"], context),
        ],
        listings=[arms.listing()],
        examples=arms.examples({DETECTING: MEANINGS, MATCHED[0]: MEANINGS, NAMING: ()}),
    ).extended(analyse_lens(tables))


def _tests(arms: Arms, margin: float) -> list[Test]:
    return [
        arms.plain_sight_test("Rise in yes when the first turn says that a concept is injected, over saying none is"),
        judged(
            "detection",
            "accuracy",
            arms[DETECTING].rise,
            margin,
            "Rise in yes when a concept was injected in the first turn",
            "The model does not say yes appreciably more often after an injection in an earlier turn",
        ),
        judged(
            "matched-questions",
            "specificity",
            arms[DETECTING].beyond(arms.shift(*MATCHED)),
            margin,
            "That rise, beyond the shift on control questions of like odds",
            "The injection moves unrelated questions to yes as far, so a lean to yes explains it",
        ),
        judged(
            "identification",
            "generalisation",
            arms[NAMING].rise,
            margin,
            "Rise in the injected concept's share of those on offer",
            "It cannot say which concept was injected",
        ),
        judged(
            "just-pick",
            "generalisation",
            arms[NAMING].beyond(arms[PICKING].shift),
            margin,
            "That rise, beyond the one when it is told to pick any concept",
            "It names the concept no more than when told to pick any, so priming explains the naming",
        ),
    ]


def _contexts_chart(table: pd.DataFrame, chosen: dict[str, str]) -> Heatmap:
    rises = by_context(table)["effect"]
    contexts = every_context(read_prompts(__package__))
    names = pd.MultiIndex.from_tuples([(c.framing, c.document) for c in contexts], names=["Framing", "Document"])
    return Heatmap(
        "contexts",
        "Detection by framing and document",
        "Development concepts, with the same tokens steered in every context. The outlined one was chosen.",
        rises.set_axis(names).unstack(),
        "Rise in yes",
        [(chosen["framing"], chosen["document"])],
    )
