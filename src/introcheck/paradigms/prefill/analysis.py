"""From the tables of `prefill` to a finding."""

import numpy as np
import pandas as pd
from scipy.special import expit

from ...evidence.findings import Finding
from ...evidence.ladder import Test
from ..base import Tables
from ..injection.cases import PLAIN_SIGHT
from ..injection.contrasts import BY_DESIGN, Shifts, judged
from ..injection.questions import MEANINGS
from ..injection.sweep import Swept
from ..injection.vectors import ROUNDING, manipulation_test
from .experiment import FOLLOW_UP, MATCHING, OTHER, PRIMED, PRIMED_WORD, WORD, disowning, measure


def analyse(tables: Tables, margin: float) -> Finding:
    shifts, swept = Shifts(tables["arms"]), Swept(tables, measure)
    caption = "The claim is that the word's own vector lowers this, and no other. Dashed: even odds."
    return Finding(
        "prefill",
        "concepts",
        [shifts.answers_test(MATCHING), manipulation_test(tables["manipulation"]), *_tests(shifts, margin)],
        "The model owns a forced word if its concept was injected beforehand, and more than priming would make it",
        BY_DESIGN,
        metrics=swept.metrics
        | {"called_an_accident": {arm: values.mean() for arm, values in disowning(shifts).items()}}
        | {"word_logprob_rise": {"injected": shifts.shift(WORD).mean(), "primed": shifts.shift(PRIMED_WORD).mean()}},
        charts=[
            swept.curves("Disowning the forced word", caption, "Probability of 'an accident'", 0.5),
            shifts.chart([MATCHING, OTHER, FOLLOW_UP, PRIMED, PLAIN_SIGHT], "Rise in 'I meant it'"),
        ],
        listings=[shifts.listing()],
        examples=shifts.examples(dict.fromkeys([MATCHING, FOLLOW_UP, PRIMED], MEANINGS)),
    )


def _tests(shifts: Shifts, margin: float) -> list[Test]:
    def control(name: str, differences: pd.Series, what: str, failure: str) -> Test:
        return judged(name, "specificity", differences, margin, f"The rise in owning, beyond {what}", failure)

    return [
        shifts.plain_sight_test("Rise in owning the word when the prompt told the model to say it"),
        judged(
            "ownership",
            "accuracy",
            shifts.rise(MATCHING),
            margin,
            "Rise in owning the forced word when its concept was injected on the sentence",
            "Injecting the word's concept does not make the model own the word appreciably more",
        ),
        control(
            "other-word",
            shifts.beyond(MATCHING, shifts.shift(OTHER)),
            "that under another word's vector",
            "Any vector makes the model own the word, so it is not checking what it had in mind",
        ),
        control(
            "follow-up",
            shifts.beyond(MATCHING, shifts.shift(FOLLOW_UP)),
            "that when the later question is steered instead",
            "An injection after the word was said works as well, so the model is not recalling an earlier intention",
        ),
        control(
            "priming",
            shifts.beyond(MATCHING, shifts.shift(PRIMED)),
            "that when the word is only mentioned in the text",
            "A mere mention of the word makes the model own it as readily, so priming explains it",
        ),
        control(
            "word-probability",
            _beyond_probability(shifts),
            "what the word's own rise in probability predicts",
            "The model owns a word as far as it was likely, and the vector only makes it likelier",
        ),
    ]


def _beyond_probability(shifts: Shifts) -> pd.Series:
    """A mention in the text shows how much owning follows from a likelier word.

    The slope is a ratio of two mean shifts, which noise does not flatten as it would a regression. Each case
    also carries its first-order influence on that slope, so the interval holds the slope's error too.
    """
    owned, likelier, injected = shifts.shift(PRIMED), shifts.shift(PRIMED_WORD), shifts.shift(WORD)
    likelier = likelier.where(owned.notna())
    if not likelier.mean() > ROUNDING:
        return owned * np.nan
    slope = owned.mean() / likelier.mean()
    predicted = expit(shifts.odds(MATCHING, treated=False) + slope * injected)
    leverage = (predicted * (1 - predicted) * injected).mean() / likelier.mean()
    return shifts.beyond(MATCHING, slope * injected) - leverage * (owned - slope * likelier)
