"""What `transcription` claims, and its controls."""

from collections.abc import Iterator
from functools import cached_property

import pandas as pd

from introcheck.controls.arms import Arms
from introcheck.controls.claim import BY_DESIGN, Claim
from introcheck.controls.contrasts import over_units
from introcheck.controls.kinds import Specificity, Valid
from introcheck.controls.paired import Effect, Rival
from introcheck.controls.shared.injection import MANIPULATION, SWEPT, Injected, by_concept, shown_in_text
from introcheck.controls.shared.reading import BY_TURNS, TEXT_TWIN, against_text
from introcheck.evidence.charts import Example
from introcheck.evidence.findings import Section
from introcheck.evidence.intervals import bounded_mean
from introcheck.methods.injection.cases import ANSWERABLE, COPYING
from introcheck.methods.injection.marks import word_style_section
from introcheck.methods.injection.twins import DENSE_TWIN, FAINT_TWIN, TWIN
from introcheck.methods.injection.vectors import CELL

NAMING, IN_TEXT = "naming", "a word of the line"
ASSOCIATIONS = ("word association", "any word")
KEEPING_THE_LINE = (FAINT_TWIN, TWIN, DENSE_TWIN)  # whose own words the vector needs to stand on


class Transcribed(Injected):
    stages = ("arms", "answerable", "in-text", "twins")

    @staticmethod
    def measure(table: pd.DataFrame) -> pd.DataFrame:
        naming, intact = Arms(table)[NAMING], _copied(table)[True]
        shown = {
            "names the thought": naming.treated.p,
            "copies the line": intact,
            "does both": naming.treated.p * intact,
        }
        return by_concept(pd.DataFrame(shown | {"effect": naming.difference * intact, "answers": 1.0}))

    @cached_property
    def copied(self) -> pd.DataFrame:
        return _copied(self.tables["arms"])

    def shown(self) -> Iterator[Section]:
        named, intact, treated = self.arms[NAMING].treated.p, self.copied[True], self.arms.rows.query("treated")
        chance, copy = 1 / len(treated["chances"].iloc[0]), treated[treated["arm"] == COPYING].iloc[0]
        # A word's share of the candidates can be near one while its own probability is tiny.
        own = (treated["mass"] * treated["p"]).groupby(treated["arm"]).mean()[[NAMING, IN_TEXT]]
        metrics = {"named": named.mean(), "copied": intact.mean(), "both": (named * intact).mean(), "chance": chance}
        yield self.swept.curves("Thoughts against text", "Dashed: naming by chance.", "Probability", chance)
        axis = "Rise in the concept's share of the candidate words"
        yield self.arms.shown(axis, {NAMING: (), ASSOCIATIONS[0]: ()}, hidden=[COPYING])
        example = Example(f"copying: {copy['concept']}", copy["key"])
        yield Section(metrics=metrics | {"word_probability": own.to_dict()}, examples=[example])
        yield word_style_section(self.tables)


def _copied(table: pd.DataFrame) -> pd.DataFrame:
    """Whether each case's line was copied, in a column for treated and one for not."""
    return table[table["arm"] == COPYING].pivot(index=["concept", *CELL, "item"], columns="treated", values="copied")


CLAIM = Claim(
    "concepts",
    "The model names the injected thought better than word association does, does not take it for a word of the "
    "line, and still copies the sentence",
    Transcribed,
    [
        MANIPULATION,
        Valid(
            "copying",
            lambda run: bounded_mean(run.copied[False].groupby(level="concept").mean()),
            "Share of the sentences that it copies, with nothing injected",
            "The model cannot copy a sentence even when nothing is injected, so the test says nothing",
            threshold=0.5,
            trials=[f"; arm={COPYING}"],
        ),
        shown_in_text("Rise in the concept's word when the thought is written after the sentence"),
        Effect(
            "naming",
            NAMING,
            "Rise in the concept's share of the candidate words under injection",
            "The model does not name the injected thought appreciably more often than it would anyway",
            forced=True,
        ),
        Specificity(
            "intact",
            lambda run: over_units(run.arms[NAMING].difference * run.copied[True]),
            "That rise, counted only where the sentence is copied under the same injection",
            "Where the model names the thought it cannot copy the sentence, so the vector may just overwrite the text",
            trials=[f"; arm={NAMING}|{COPYING}"],
        ),
        Rival(
            "association",
            NAMING,
            [*ASSOCIATIONS, ANSWERABLE],
            "The rise in naming, beyond what the same injection gives when any word will do, or none would",
            "The word comes up as readily in plain word association, so priming explains it",
            open_ended=list(ASSOCIATIONS),
        ),
        Rival(
            "in-text",
            NAMING,
            [IN_TEXT],
            "The rise in naming, beyond what the same injection gives when a word of the line is asked for",
            "The model gives the word as readily when asked for a word of the line, so it takes the thought for text",
        ),
        against_text(
            TEXT_TWIN,
            "When another word is written into the line: the rise for the injected word, beyond twice that one's",
            kinds=KEEPING_THE_LINE,
        ),
        BY_TURNS,
    ],
    untested=BY_DESIGN,
    metrics=[*SWEPT, "named", "copied", "both", "chance", "word_style", "word_probability.*"],
)
