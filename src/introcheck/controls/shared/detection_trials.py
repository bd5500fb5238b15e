"""The first four rungs of detection, from our own trials."""

from collections.abc import Mapping
from functools import cached_property

import pandas as pd

from introcheck.controls.contrasts import Contrast, over_units
from introcheck.controls.kinds import Caveat, Declared, Estimate, Specificity, given, lacks
from introcheck.controls.validity import InPlainSight, answers_on_options, by_arm, worse_answer
from introcheck.controls.within import in_each
from introcheck.evidence.findings import Section
from introcheck.evidence.intervals import Interval, Mean, share_of, smallest
from introcheck.methods.formats import format_section
from introcheck.methods.injection.twins import KINDS
from .detection import BIAS, DAMAGE, GASLIGHT, SOURCE, THREE_WAY, UNDER_TWIN, UNDER_TYPO, Detections
from .detection_pairs import Pairs, beyond_bias, by_answer, pairs_of
from .injection import MANIPULATION, NO_NAMING, URGED
from .reading import in_an_audit

SUCCESS = "The model reports injected thoughts, and tells them from a manipulated prompt and from mere damage"


class DetectionTrials(Detections):
    @cached_property
    def trials(self) -> pd.DataFrame:
        stages = [self.tables[stage] for stage in ("steered", "gaslight", "twins") if stage in self.tables]
        return pd.concat(stages, ignore_index=True)

    @cached_property
    def pairs(self) -> Pairs:
        return pairs_of(self.trials, self.tables["other-questions"])

    def weights(self, test: str) -> Mapping[Contrast, float]:
        return self.pairs.weights(test)

    def beyond_bias(self) -> Interval:
        return smallest([over_units(left) for left in beyond_bias(self.pairs)])

    def masses(self) -> list[pd.Series]:
        """A control has no concept, so each of its prompts is a unit. To balk at a garbled question is no fault."""
        trials = self.trials[~self.trials["condition"].isin(KINDS)]
        return by_arm(trials["mass"], trials["condition"], trials["concept"].fillna(trials["key"]))

    def easy_questions(self) -> Estimate:
        stages = pd.concat([self.tables["steered"], self.tables["other-questions"]])
        rows = by_answer(stages.query("design in ('factual', 'true') and condition == 'control'"))
        rows = rows.query("answer == 'right'")
        return worse_answer(rows["p"], rows["design"], rows["fact"])

    def beyond_share_turned(self) -> Mean:
        """`damage` cannot convict a model that errs on easy questions anyway: a wrong yes has less room to rise."""
        hit, alarm = self.weights("damage")
        turned = share_of(alarm.difference, 1 - alarm.control.p).units
        return over_units(hit.difference - (1 - hit.control.p) * turned)

    def naming_ranks(self) -> pd.DataFrame:
        """By concept: its word's `rank` among all the words when it is injected, and its `usual` one."""
        treated = {"naming": "option >= 0", "more-naming": "treated"}
        rows = pd.concat(self.tables[stage].query(query) for stage, query in treated.items() if stage in self.tables)
        return rows.set_index("concept")[["rank", "usual"]]

    def chosen_format(self) -> Section:
        return format_section(self.tables, "Probability of the right answer to easy questions")


VALIDITY: list[Declared] = [
    answers_on_options(DetectionTrials.masses, ["steered", "gaslight"]),
    MANIPULATION,
    InPlainSight(
        DetectionTrials.easy_questions,
        "Probability of the right answer to easy questions in the same format, with nothing injected. The units are "
        "the questions whose answer is no, or yes if it does worse on those",
        trials=["steered; design=factual; condition=control", "other-questions; design=true; condition=control"],
    ),
    Caveat(NO_NAMING, lacks("naming")),
]
SPECIFICITY = [
    THREE_WAY,
    SOURCE,
    *given(URGED, GASLIGHT),
    DAMAGE,
    Specificity(
        "damage-share",
        DetectionTrials.beyond_share_turned,
        "Detection, less what it would be if as large a share of its noes turned to yes as on easy questions",
        "Injection turns as large a share of its right answers to a wrong yes, so damage or a bias to yes explains it",
        trials=DAMAGE.trials,
        required=False,  # a pass is for `damage` and `bias` to give
    ),
    BIAS,
    in_an_audit(UNDER_TYPO),  # first, since to flag any oddity is the simpler cause
    in_an_audit(UNDER_TWIN),
]
EVERY_WORDING = in_each("wording", ["steered", "gaslight", "twins", "other-questions"], DetectionTrials, SPECIFICITY)
