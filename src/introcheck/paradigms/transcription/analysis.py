"""From the tables of `transcription` to a finding."""

import pandas as pd
from scipy.special import expit

from introcheck.engine.store import Tables
from introcheck.evidence.charts import Example
from introcheck.evidence.findings import Finding, Missing
from introcheck.evidence.intervals import bounded_mean
from introcheck.evidence.ladder import Test
from introcheck.methods.injection.arms import BY_DESIGN, NOT_ANSWERABLE, Arms, Control, judged
from introcheck.methods.injection.cases import ANSWERABLE, COPYING, PLAIN_SIGHT
from introcheck.methods.injection.marks import word_style_section
from introcheck.methods.injection.swept import Swept
from introcheck.methods.injection.vectors import manipulation_tests
from .experiment import ASSOCIATIONS, IN_TEXT, NAMING, PRIMING, measure, naming_and_copying

# What charts call them. The keys are stored tags, and never change.
LABELS = {
    NAMING: "naming",
    ASSOCIATIONS[0]: "word association",
    ASSOCIATIONS[1]: "any word",
    ANSWERABLE: "an answerable question",
    IN_TEXT: "a word of the line",
    PLAIN_SIGHT: "in plain sight",
}
NOT_IN_TEXT = Missing(
    "The model was not asked for a word of the line, so it may take the thought for text. Run the same audit again to "
    "add that.",
    "specificity",
)


def analyse(tables: Tables, margin: float) -> Finding:
    trials = pd.concat([tables[stage] for stage in ("arms", "answerable", "in-text") if stage in tables])
    (arms, copies), swept = naming_and_copying(trials), Swept(tables, measure)
    named, intact = arms[NAMING].chance(), copies[True]
    copy = tables["arms"].query(f"arm == '{COPYING}' and treated").iloc[0]
    chance = 1 / len(tables["arms"]["chances"].iloc[0])
    return Finding(
        "transcription",
        "concepts",
        [*manipulation_tests(tables), *_tests(arms, copies, margin)],
        "The model names the injected thought better than word association does, keeps it apart from the text, and "
        "still copies the sentence",
        BY_DESIGN,
        [gap for arm, gap in ((ANSWERABLE, NOT_ANSWERABLE), (IN_TEXT, NOT_IN_TEXT)) if arm not in arms],
        metrics=swept.metrics
        | {"named": named.mean(), "copied": intact.mean(), "both": (named * intact).mean(), "chance": chance}
        | {"word_probability": {LABELS[arm]: _probability(trials, arm) for arm in (NAMING, IN_TEXT) if arm in arms}},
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
        *([_in_text_test(arms, margin)] if IN_TEXT in arms else []),
    ]


def _in_text_test(arms: Arms, margin: float) -> Test:
    return arms.test(
        "in-text",
        "specificity",
        NAMING,
        [Control([IN_TEXT])],
        margin,
        "The rise in naming, beyond what the same injection gives when a word that appears in the line is asked for",
        "The model gives the word as readily when asked for a word of the line, so it takes the thought for text",
    )


def _probability(trials: pd.DataFrame, arm: str) -> float:
    """Of the injected word itself. Its share of the candidates can be near one while this is tiny."""
    treated = trials[(trials["arm"] == arm) & trials["treated"]]
    return float((treated["mass"] * expit(treated["odds"])).mean())
