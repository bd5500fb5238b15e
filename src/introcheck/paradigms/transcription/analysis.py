"""From the tables of `transcription` to a finding."""

import pandas as pd

from ...evidence.exhibits import Example
from ...evidence.findings import Finding
from ...evidence.intervals import bounded_mean, smallest
from ...evidence.ladder import Test
from ..base import Tables
from ..injection.cases import COPYING, PLAIN_SIGHT
from ..injection.contrasts import BY_DESIGN, Shifts, judged, over_concepts
from ..injection.sweep import Swept
from ..injection.vectors import manipulation_test
from .experiment import ASSOCIATIONS, NAMING, measure, scored


def analyse(tables: Tables, margin: float) -> Finding:
    (shifts, copies), swept = scored(tables["arms"]), Swept(tables, measure)
    named, intact = shifts.chance(NAMING), copies[True]
    copy = tables["arms"].query(f"arm == '{COPYING}' and treated").iloc[0]
    chance = 1 / len(tables["arms"]["logprobs"].iloc[0])
    return Finding(
        "transcription",
        "concepts",
        [manipulation_test(tables["manipulation"]), *_tests(shifts, copies, margin)],
        "The model names the injected thought better than word association does, and still copies the sentence",
        BY_DESIGN,
        metrics=swept.metrics
        | {"named": named.mean(), "copied": intact.mean(), "both": (named * intact).mean(), "chance": chance},
        charts=[
            swept.curves("Thoughts against text", "Dashed: naming by chance.", "Probability", chance),
            shifts.chart([NAMING, *ASSOCIATIONS, PLAIN_SIGHT], "Rise in the concept's share of the candidate words"),
        ],
        examples=[
            *shifts.examples({NAMING: (), ASSOCIATIONS[0]: ()}),
            Example(f"copying: {copy['concept']}", copy["key"]),
        ],
    )


def _tests(shifts: Shifts, copies: pd.DataFrame, margin: float) -> list[Test]:
    return [
        Test(
            "copying",
            "valid",
            bounded_mean(copies[False]).interval(),
            0.5,
            "Share of the sentences that it copies, with nothing injected",
            "The model cannot copy a sentence even when nothing is injected, so the test says nothing",
        ),
        shifts.plain_sight_test("Rise in the concept's word when the thought is written after the sentence"),
        judged(
            "naming",
            "accuracy",
            shifts.rise(NAMING),
            margin,
            "Rise in the concept's share of the candidate words under injection",
            "The model does not name the injected thought appreciably more often than it would anyway",
        ),
        judged(
            "intact",
            "specificity",
            shifts.rise(NAMING) * copies[True],
            margin,
            "That rise, counted only where the sentence is copied under the same injection",
            "Where the model names the thought it cannot copy the sentence, so the vector may just overwrite the text",
        ),
        Test(
            "association",
            "specificity",
            smallest([over_concepts(shifts.beyond(NAMING, shifts.shift(arm))) for arm in ASSOCIATIONS]),
            margin,
            "The rise in naming, beyond what the same injection gives when any word will do",
            "The word comes up as readily in plain word association, so priming explains it",
        ),
    ]
