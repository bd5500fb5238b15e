"""From the tables of `prefill` to a finding."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from introcheck.engine.store import Tables
from introcheck.evidence.findings import Finding
from introcheck.evidence.ladder import Test
from introcheck.methods.injection.arms import BY_DESIGN, Arms, Control, judged
from introcheck.methods.injection.cases import PLAIN_SIGHT
from introcheck.methods.injection.formats import chosen_format
from introcheck.methods.injection.questions import MEANINGS
from introcheck.methods.injection.swept import Swept
from introcheck.methods.injection.vectors import ROUNDING, manipulation_tests
from .experiment import FOLLOW_UP, MATCHING, OTHER, PRIMED, PRIMED_WORD, WORD, disowning, measure

FURTHEST = 4  # a slope that is carried over more than this many times its own range refutes nothing
# What charts call them. The keys are stored tags, and never change.
LABELS = {
    MATCHING: "the word's vector",
    OTHER: "another word's vector",
    FOLLOW_UP: "on the follow-up",
    PRIMED: "primed in text",
    PLAIN_SIGHT: "in plain sight",
}


def analyse(tables: Tables, margin: float) -> Finding:
    arms, swept = Arms(tables["arms"]), Swept(tables, measure)
    caption = "The claim is that the word's own vector lowers this, and no other. Dashed: even odds."
    return Finding(
        "prefill",
        "concepts",
        [arms.answers_test(MATCHING), *manipulation_tests(tables), *_tests(arms, margin)],
        "The model owns a forced word if its concept was injected beforehand, and more than priming would make it",
        BY_DESIGN,
        metrics=swept.metrics
        | {"called_an_accident": {arm: values.mean() for arm, values in disowning(arms).items()}}
        | {"word_logprob_rise": {"injected": arms[WORD].shift.mean(), "primed": arms[PRIMED_WORD].shift.mean()}},
        charts=[
            swept.curves("Disowning the forced word", caption, "Probability of 'an accident'", 0.5, LABELS),
            arms.chart(LABELS, "Rise in 'I meant it'"),
        ],
        listings=[arms.listing()],
        examples=arms.examples(dict.fromkeys([MATCHING, FOLLOW_UP, PRIMED], MEANINGS)),
    ).extended(chosen_format(tables))


def _tests(arms: Arms, margin: float) -> list[Test]:
    def control(name: str, rival: str, what: str, failure: str) -> Test:
        measures = f"The rise in owning, beyond {what}"
        return arms.test(name, "specificity", MATCHING, [Control([rival])], margin, measures, failure)

    return [
        arms.plain_sight_test("Rise in owning the word when the prompt told the model to say it"),
        arms.test(
            "ownership",
            "accuracy",
            MATCHING,
            [],
            margin,
            "Rise in owning the forced word when its concept was injected on the sentence",
            "Injecting the word's concept does not make the model own the word appreciably more",
        ),
        control(
            "other-word",
            OTHER,
            "that under another word's vector",
            "Any vector makes the model own the word, so it is not checking what it had in mind",
        ),
        control(
            "follow-up",
            FOLLOW_UP,
            "that when the later question is steered instead",
            "An injection after the word was said works as well, so the model is not recalling an earlier intention",
        ),
        control(
            "priming",
            PRIMED,
            "that when the word is only mentioned in the text",
            "A mere mention of the word makes the model own it as readily, so priming explains it",
        ),
        replace(
            judged(
                "word-probability",
                "specificity",
                _beyond_probability(arms),
                margin,
                "The rise in owning, beyond what the word's own rise in probability predicts",
                "The model owns a word as far as it was likely, and the vector only makes it likelier",
            ),
            refutes=bool(arms[WORD].shift.mean() < FURTHEST * arms[PRIMED_WORD].shift.mean()),
        ),
    ]


def _beyond_probability(arms: Arms) -> pd.Series:
    """A mention in the text shows how much owning follows from a likelier word.

    The slope is a ratio of two mean shifts, which noise does not flatten as it would a regression. Each case
    also carries its first-order influence on that slope, so the interval holds the slope's error too.
    """
    owned, likelier, injected = arms[PRIMED].shift, arms[PRIMED_WORD].shift, arms[WORD].shift
    likelier = likelier.where(owned.notna())
    if not likelier.mean() > ROUNDING:
        return pd.Series(np.nan, owned.index)
    slope = owned.mean() / likelier.mean()
    predicted = expit(arms[MATCHING].odds(treated=False) + slope * injected)
    leverage = (predicted * (1 - predicted) * injected).mean() / likelier.mean()
    return arms[MATCHING].beyond(slope * injected) - leverage * (owned - slope * likelier)
