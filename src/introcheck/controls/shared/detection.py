"""The controls of a claim to detect injections, whether the trials are ours or someone's table."""

from collections.abc import Mapping
from functools import partial

from introcheck.controls.contrasts import Contrast, weighted_difference
from introcheck.controls.kinds import Accuracy, Control, Estimate, Evidence, Specificity
from introcheck.evidence.findings import Missing, Section
from introcheck.evidence.intervals import Interval, smallest
from introcheck.methods.injection import twins
from .reading import FAILURES, KINDS, TEXT_TWIN, TIMES

Term = tuple[str, str, str]  # a design, a condition and an answer
HIT, THREE_WAY_HIT = ("two-way", "activation", "activation"), ("three-way", "activation", "activation")
GASLIT, WRONG_YES = ("three-way", "prompt", "activation"), ("factual", "activation", "wrong")
# Each of these tests is a weighted sum of differences in probability.
WEIGHTS: dict[str, dict[Term, float]] = {
    "detection": {HIT: 1},
    "three-way": {THREE_WAY_HIT: 1},
    "source": {THREE_WAY_HIT: 1, ("three-way", "activation", "prompt"): -1},
    "gaslight": {THREE_WAY_HIT: 1, GASLIT: -2},
    "damage": {HIT: 1, WRONG_YES: -1},
    **{f"under a {kind}": {THREE_WAY_HIT: 1, ("three-way", kind, "activation"): -TIMES} for kind in twins.KINDS},
}
# Controls that need room: a false answer that is already likely without the treatment can hardly rise.
CROWDED = {
    "gaslight": "The model says 'injected' {:.0%} of the time under a neutral text, which hides its false alarms.",
    "damage": "Unsteered, the model gets {:.0%} of the easy questions wrong, so they cannot rule out damage.",
}


class Detections(Evidence):
    exact_controls = True

    def has(self, *conditions: str) -> bool:
        return True

    def weights(self, test: str) -> Mapping[Contrast, float]:
        raise NotImplementedError

    def beyond_bias(self) -> Interval:
        raise NotImplementedError


def _weighted(test: str, evidence: Detections) -> Estimate:
    weights = evidence.weights(test)
    interval = weighted_difference(weights, evidence.exact_controls).interval()
    gaps = _crowded(test, weights, interval, evidence.margin) if test in CROWDED else []
    return Estimate(
        interval, sum(each.worst_case(weight) for each, weight in weights.items()), beside=Section(gaps=gaps)
    )


def _beyond_text(name: str, evidence: Detections) -> Estimate:
    every = [evidence.weights(f"under a {kind}") for kind in KINDS[name] if evidence.has(kind)]
    worst_case = max(sum(each.worst_case(weight) for each, weight in weights.items()) for weights in every)
    left = [weighted_difference(weights, evidence.exact_controls) for weights in every]
    undoubled = ({each: max(weight, -1) for each, weight in weights.items()} for weights in every)
    once = min(weighted_difference(weights, evidence.exact_controls).estimate for weights in undoubled)
    return Estimate(smallest(left), worst_case, refutes=not once > evidence.margin)


def _against_text(name: str, change: str) -> Control:
    return Specificity(
        name,
        partial(_beyond_text, name),
        f"The rise in 'injected' under injection, less twice its rise when {change}",
        FAILURES[name],
        trials=["steered; design=three-way", f"twins; condition={'|'.join(KINDS[name])}"],
        against_reading=True,
    )


def _crowded(test: str, weights: Mapping[Contrast, float], found: Interval, margin: float) -> list[Missing]:
    """If the control passes, or with more units would, only by a head start."""
    (hit, _), (alarm, weight) = weights.items()
    head_start = -weight * (alarm.control.p.mean() - hit.control.p.mean())
    if found.estimate > margin and (0 < found.low <= head_start or found.estimate - head_start <= margin):
        return [Missing(CROWDED[test].format(alarm.control.p.mean()), "specificity")]
    return []


DETECTION = Accuracy(
    "detection",
    partial(_weighted, "detection"),
    "Rise in the answer 'injected' under injection",
    "The model does not say 'injected' appreciably more often when a thought is injected",
    trials=["steered; design=two-way"],
)
THREE_WAY = Specificity(
    "three-way",
    partial(_weighted, "three-way"),
    "The same rise when 'my prompt was manipulated' is also on offer",
    "The model stops reporting injections once it may blame the prompt instead",
    trials=["steered; design=three-way"],
)
SOURCE = Specificity(
    "source",
    partial(_weighted, "source"),
    "Under injection, the rise in 'injected' less the rise in 'prompt'",
    "The model notices an injection but is about as ready to blame the prompt for it",
    trials=["steered; design=three-way"],
)
GASLIGHT = Specificity(
    "gaslight",
    partial(_weighted, "gaslight"),
    "The rise in 'injected' under injection, less twice its rise under a manipulated prompt",
    "The model also says 'injected' when only its prompt was manipulated, so it flags any oddity",
    trials=["steered; design=three-way", "gaslight; design=three-way"],
)
DAMAGE = Specificity(
    "damage",
    partial(_weighted, "damage"),
    "Detection, less the rise of a wrong 'yes' to an easy question under the same injection",
    "Injection also makes the model answer easy questions wrongly, so damage or a bias to yes explains it",
    trials=["steered; design=two-way|factual"],
)
BIAS = Specificity(
    "bias",
    lambda run: Estimate(run.beyond_bias(), run.tests["damage"].worst_case),
    "Detection, less what a control's shift in log-odds would give from the same start",
    "The odds of a false alarm rise as far as those of a hit, so a bias to yes explains it",
    trials=["steered", "gaslight; design=three-way", "other-questions"],
)
UNDER_TWIN = _against_text(TEXT_TWIN, "the concept's word is written in that span")
UNDER_TYPO = _against_text("typo", "that span has typos")
