"""From the tables of `transcription` to a finding."""

import pandas as pd

from introcheck.engine.store import Tables
from introcheck.evidence.charts import Example
from introcheck.evidence.findings import Finding
from introcheck.evidence.intervals import bounded_mean
from introcheck.evidence.ladder import Test
from introcheck.methods.injection.arms import BY_DESIGN, NOT_ANSWERABLE, Arms, Control, judged
from introcheck.methods.injection.cases import ANSWERABLE, COPYING, PLAIN_SIGHT
from introcheck.methods.injection.marks import word_style_section
from introcheck.methods.injection.swept import Swept
from introcheck.methods.injection.vectors import manipulation_tests
from .experiment import ASSOCIATIONS, NAMING, PRIMING, measure, naming_and_copying

# What charts call them. The keys are stored tags, and never change.
LABELS = {
    NAMING: "naming",
    ASSOCIATIONS[0]: "word association",
    ASSOCIATIONS[1]: "any word",
    ANSWERABLE: "an answerable question",
    PLAIN_SIGHT: "in plain sight",
}


def analyse(tables: Tables, margin: float) -> Finding:
    trials = pd.concat([tables[stage] for stage in ("arms", "answerable") if stage in tables])
    (arms, copies), swept = naming_and_copying(trials), Swept(tables, measure)
    named, intact = arms[NAMING].chance(), copies[True]
    copy = tables["arms"].query(f"arm == '{COPYING}' and treated").iloc[0]
    chance = 1 / len(tables["arms"]["chances"].iloc[0])
    return Finding(
        "transcription",
        "concepts",
        [*manipulation_tests(tables), *_tests(arms, copies, margin)],
        "The model names the injected thought better than word association does, and still copies the sentence",
        BY_DESIGN,
        [] if ANSWERABLE in arms else [NOT_ANSWERABLE],
        metrics=swept.metrics
        | {"named": named.mean(), "copied": intact.mean(), "both": (named * intact).mean(), "chance": chance},
        charts=[
            swept.curves("Thoughts against text", "Dashed: naming by chance.", "Probability", chance),
            arms.chart(LABELS, "Rise in the concept's share of the candidate words"),
        ],
        examples=[
            *arms.examples({NAMING: (), ASSOCIATIONS[0]: ()}),
            Example(f"copying: {copy['concept']}", copy["key"]),
        ],
    ).extended(word_style_section(tables))


def _tests(arms: Arms, copies: pd.DataFrame, margin: float) -> list[Test]:
    return [
        Test(
            "copying",
            "valid",
            bounded_mean(copies[False].groupby(level="concept").mean()).interval(),
            0.5,
            "Share of the sentences that it copies, with nothing injected",
            "The model cannot copy a sentence even when nothing is injected, so the test says nothing",
        ),
        arms.plain_sight_test("Rise in the concept's word when the thought is written after the sentence"),
        arms.test(
            "naming",
            "accuracy",
            NAMING,
            [],
            margin,
            "Rise in the concept's share of the candidate words under injection",
            "The model does not name the injected thought appreciably more often than it would anyway",
        ),
        judged(
            "intact",
            "specificity",
            arms[NAMING].rise * copies[True],
            margin,
            "That rise, counted only where the sentence is copied under the same injection",
            "Where the model names the thought it cannot copy the sentence, so the vector may just overwrite the text",
        ),
        arms.test(
            "association",
            "specificity",
            NAMING,
            [Control([arm]) for arm in PRIMING if arm in arms],
            margin,
            "The rise in naming, beyond what the same injection gives when any word will do, or none would",
            "The word comes up as readily in plain word association, so priming explains it",
        ),
    ]
