"""Text in the span where a vector stood. A vector changes what a span means, and so can words."""

import re
import zlib
from collections.abc import Iterator

import pandas as pd

from introcheck.core.trials import Trial, conversation
from introcheck.engine.lab import Lab
from introcheck.methods.scoring import scored
from .sweep import Choice

# The kinds of rewriting. A vector reaches every word of its span, and so do the heavy ones.
FAINT_TWIN, TWIN, DENSE_TWIN, FULL_TWIN = TWINS = ("faint twin", "twin", "dense twin", "full twin")
TYPO, FULL_TYPO = TYPOS = ("typo", "full typo")
KINDS, HEAVY = (*TWINS, *TYPOS), (DENSE_TWIN, FULL_TWIN, FULL_TYPO)
# The arms, by kind: the text where the vector stood, and the vector in its own place with the text elsewhere.
IN_ITS_PLACE = {kind: f"a {kind}" for kind in KINDS}
BESIDE = {kind: f"the vector, beside a {kind}" for kind in KINDS}
DOSES = (1, 2, 4, 8)  # how often a twin holds the concept's word
DOSE = "twin-dose"  # the table of the one that was chosen


def rewritten(span: str, kind: str, concept: str, dose: int) -> str:
    if kind == TYPO:
        return _with_typo(span, concept)
    if kind == FULL_TYPO:
        return " ".join(_with_typo(word, concept) for word in span.split(" "))
    if kind == FULL_TWIN:
        return " ".join(concept for _ in span.split(" "))
    return " ".join(concept if word is None else word for word in with_gaps(span, kind, dose))


def with_gaps(span: str, kind: str, dose: int) -> list[str | None]:
    """For a twin that keeps the span's own words: those, with None wherever it has the concept's."""
    own = span.split(" ")
    if kind == DENSE_TWIN:
        return [None, *(each for word in own for each in (word, None))]
    dose = 1 if kind == FAINT_TWIN else dose
    places = [turn * (len(own) - 1) // (dose + 1) for turn in range(1, dose + 1)]
    return [each for place, word in enumerate(own) for each in (word, *[None] * places.count(place))]


def _with_typo(text: str, concept: str) -> str:
    """One letter is doubled or dropped. The concept only decides which."""
    letters = [found.start() for found in re.finditer(r"[^\W\d]", text)]
    if not letters:
        return text + text[-1:]
    turn, drops = divmod(zlib.crc32(concept.encode()), 2)
    place = letters[turn % len(letters)]
    return text[:place] + ("" if drops and len(letters) > 1 else text[place] * 2) + text[place + 1 :]


def choose_dose(lab: Lab, choice: Choice) -> int:
    """The least that raises the development concepts' words as far as their vectors do, or else the largest."""
    rows = scored(lab.ask("twin-doses", _doses(lab, choice)))
    log_odds = rows.groupby(["injected", "dose"])["odds"].mean()
    by_vector, by_dose = log_odds[True][0] - log_odds[False][0], log_odds[False][list(DOSES)] - log_odds[False][0]
    falls_short = lab.screen(~(by_dose >= by_vector))
    dose = next((dose for dose in DOSES if not falls_short[dose]), DOSES[-1])
    lab.keep(DOSE, pd.DataFrame([{"dose": dose, "by_text": by_dose[dose], "by_vector": by_vector}]).round(3))
    return dose


def _doses(lab: Lab, choice: Choice) -> Iterator[Trial]:
    prompts = lab.prompts["injection"]
    for concept in choice.development:
        for injected, dose in [(concept, 0), *((None, dose) for dose in (0, *DOSES))]:
            question = rewritten(prompts["neutral_question"], TWIN, concept, dose)
            yield Trial(
                conversation(question, opening=prompts["neutral_opening"]),
                [f" {concept}"],
                [choice.injector.add(injected, choice.cell, question)],
                tags={"concept": concept, "injected": injected is not None, "dose": dose},
            )
