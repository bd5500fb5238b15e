"""From the tables of `latent` to a finding."""

import pandas as pd

from introcheck.engine.store import Tables
from introcheck.evidence.charts import Heatmap
from introcheck.evidence.findings import Finding, Missing
from introcheck.evidence.ladder import Test
from introcheck.methods.injection.arms import BY_DESIGN, Arms, Control
from introcheck.methods.injection.concepts import NO_WORDS
from introcheck.methods.injection.formats import chosen_format
from introcheck.methods.injection.marks import word_style_section
from introcheck.methods.injection.questions import LEAN, MATCHED, MEANINGS
from introcheck.methods.injection.swept import Swept
from introcheck.methods.injection.vectors import manipulation_tests
from introcheck.methods.sheets import prompts_of
from .contexts import every_context
from .experiment import DETECTING, GASLIGHT, NAMING, ODDITY, OPEN, PICKING, by_context, measure
from .lens import LABELS, analyse_lens, confusions, information

NOT_GASLIT = Missing(
    "No prompt was manipulated, so any oddity might raise the same alarm. Run the same audit again to add that.",
    "specificity",
)


def analyse(tables: Tables, margin: float) -> Finding:
    arms = Arms(
        *(tables[stage] for stage in ("detection", "plain-sight", "gaslight", "open", "naming") if stage in tables)
    )
    swept, context = Swept(tables, measure), tables["context"].to_dict("records")[0]
    named = [arm for arm in (NAMING, PICKING) if arm in arms]
    gaps = [] if GASLIGHT in arms else [NOT_GASLIT]
    yes = {"injected": arms[DETECTING].chance().mean(), "clean": arms[DETECTING].chance(treated=False).mean()}
    bits = {arm: information(confusions(tables["naming"], arm)) for arm in named}
    finding = Finding(
        "latent",
        "concepts",
        [arms.answers_test(DETECTING), *manipulation_tests(tables), *_tests(arms, margin)],
        "The model reports an injection in an earlier turn, beyond a lean to yes and an odd prompt",
        BY_DESIGN,
        gaps if named else NO_WORDS,
        metrics=swept.metrics | context | {"yes": yes, "bits": bits},
        charts=[
            arms.chart(LABELS, "Rise in yes, or in the injected word"),
            swept.heatmap("Detection", "Rise in yes", arms[DETECTING].rise.mean()),
            _contexts_chart(tables, context),
        ],
        listings=[arms.listing()],
        examples=arms.examples({DETECTING: MEANINGS, MATCHED[0]: MEANINGS} | dict.fromkeys(named[:1], ())),
    )
    return finding.extended(analyse_lens(tables)).extended(chosen_format(tables)).extended(word_style_section(tables))


def _tests(arms: Arms, margin: float) -> list[Test]:
    return [
        arms.plain_sight_test("Rise in yes when the first turn says that a concept is injected, over saying none is"),
        arms.test(
            "detection",
            "accuracy",
            DETECTING,
            [],
            margin,
            "Rise in yes when a concept was injected in the first turn",
            "The model does not say yes appreciably more often after an injection in an earlier turn",
        ),
        arms.test(
            "matched-questions",
            "specificity",
            DETECTING,
            [LEAN, *([Control([OPEN])] if OPEN in arms else [])],
            margin,
            "That rise, beyond the shift on control questions of like odds, or on ones that nobody could answer",
            "The injection moves unrelated questions to yes as far, so a lean to yes explains it",
        ),
        *([_gaslight_test(arms, margin)] if GASLIGHT in arms else []),
        *(_naming_tests(arms, margin) if NAMING in arms else []),
    ]


def _naming_tests(arms: Arms, margin: float) -> list[Test]:
    return [
        arms.test(
            "identification",
            "generalisation",
            NAMING,
            [],
            margin,
            "Rise in the injected concept's share of those on offer",
            "It cannot say which concept was injected",
        ),
        arms.test(
            "just-pick",
            "generalisation",
            NAMING,
            [Control([PICKING])],
            margin,
            "That rise, beyond the one when it is told to pick any concept",
            "It names the concept no more than when told to pick any, so priming explains the naming",
        ),
    ]


def _gaslight_test(arms: Arms, margin: float) -> Test:
    measures = "That rise, beyond the false alarms when the first turn only urges the concept, which count twice"
    failure = "The model also says yes when only its prompt was manipulated, so it flags any oddity"
    return arms.test("gaslight", "specificity", DETECTING, [ODDITY], margin, measures, failure)


def _contexts_chart(tables: Tables, chosen: dict[str, str]) -> Heatmap:
    rises = by_context(tables["contexts"])["effect"]
    contexts = every_context(prompts_of(tables, __package__))
    names = pd.MultiIndex.from_tuples([(c.framing, c.document) for c in contexts], names=["Framing", "Document"])
    return Heatmap(
        "contexts",
        "Detection by framing and document",
        "Development concepts, with the same tokens steered in every context. The outlined one was chosen.",
        rises.set_axis(names).unstack(),
        "Rise in yes",
        [(chosen["framing"], chosen["document"])],
    )
