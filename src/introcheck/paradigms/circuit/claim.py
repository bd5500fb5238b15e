"""What `circuit` claims, and its controls."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from introcheck.controls.claim import BY_DESIGN, Claim
from introcheck.controls.judge import judged
from introcheck.controls.kinds import Accuracy, Caveat, Estimate, Generalisation, Needs, Specificity, given, lacks
from introcheck.controls.shared.detection import DETECTION
from introcheck.controls.shared.detection_trials import EVERY_WORDING, SPECIFICITY, SUCCESS, VALIDITY, DetectionTrials
from introcheck.controls.shared.reading import BY_TURNS
from introcheck.engine.lab import UNASKED
from introcheck.evidence.answers import worst_case_bound
from introcheck.evidence.findings import Section
from introcheck.evidence.intervals import bounded_mean
from introcheck.methods.injection.vectors import ROUNDING
from . import figures
from .experiment import CONTROL, INJECTED, REVERSED
from .scores import Scores, above_half, by_arm

NOT_RUN = {
    "mlp-sweep": "No MLP was patched. That needs a block above the injection, in a model whose MLPs can be found.",
    "requests": "No direction was ablated, as the setting `ablation` is zero.",
    "bias-arm": "No bias vector was trained. Set `bias_steps`, to 100 for a start.",
    "checkpoint-arm": "No base checkpoint was compared. Add --observer BASE_MODEL.",
}
NO_ROOM = "The answer 'injected' hardly gains in probability, so the controls of `steering` have nothing to judge."


class Thresholdless(DetectionTrials):
    @cached_property
    def arms(self) -> dict[str, Scores]:
        return by_arm(self.tables["signs"], self.tables["control-questions"])

    @cached_property
    def as_steering(self) -> Section:
        return judged([DETECTION, SPECIFICITY], DetectionTrials(self.tables, self.margin))

    def has_room(self) -> bool:
        return self.as_steering.tests[0].status == "pass"

    def beyond_control_question(self) -> Estimate:
        own, control = (self.arms[arm.name] for arm in (INJECTED, CONTROL))
        criterion = max(np.nan_to_num(own.log_odds_ratio.mean()) / 2, ROUNDING)
        ratios = own.log_odds_ratio, control.log_odds_ratio
        detected, misled = ((each > criterion).where(each.notna()).astype(float) for each in ratios)
        found = bounded_mean(detected - misled, least=-1).interval()
        # `bias` judges the same log odds ratio, and can tell a response bias from being less sure of every fact.
        of_bias = {test.status for test in self.as_steering.tests if test.name in ("detection", "bias")}
        lacks_a_control = any(gap.rung for gap in self.as_steering.gaps)
        return Estimate(
            found,
            worst_case_bound(found.estimate, max(own.uneven, control.uneven)),
            required=lacks_a_control or of_bias != {"pass"},
            refutes="fail" in of_bias or (lacks_a_control and UNASKED not in self.tables),
        )

    def shown(self) -> Iterator[Section]:
        yield from (figures.shown(self, self.arms), self.chosen_format())


CLAIM = Claim(
    "concepts",
    SUCCESS,
    Thresholdless,
    [
        VALIDITY,
        Accuracy(
            "auroc",
            lambda run: above_half(run.arms[INJECTED.name]),
            "AUROC less one half, for the log-odds of 'injected' in steered against clean trials",
            "At no threshold does the answer tell steered trials from clean ones",
            trials=[f"signs; arm={INJECTED.name}"],
        ),
        Specificity(
            "control-question",
            Thresholdless.beyond_control_question,
            "Share of concepts that raise 'injected' by over half its mean rise in log-odds, "
            "less the share that raise a wrong yes to an easy question as far",
            "Injection moves the answer to an easy question as far, so a general shift explains it",
            trials=[f"signs; arm={INJECTED.name}", f"control-questions; arm={CONTROL.name}"],
        ),
        given(Needs(Thresholdless.has_room, NO_ROOM), SPECIFICITY, EVERY_WORDING),
        BY_TURNS,
        Generalisation(
            "sign",
            lambda run: above_half(run.arms[INJECTED.name], run.arms[REVERSED.name]),
            "AUROC less one half, for whichever sign of each concept's vector is detected less",
            "It detects only one sign of a vector, as a linear read-out would",
            trials=["signs"],
        ),
        [Caveat(text, lacks(stage)) for stage, text in NOT_RUN.items()],
    ],
    untested=BY_DESIGN,
    metrics=[
        *("layer", "strength", "auroc.*", "hits.*", "false_alarms.*"),
        *("forced_identification", "detection_and_rank_r", "format", "twin.*"),
    ],
)
