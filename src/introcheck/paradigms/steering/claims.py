"""The tests of a claim to detect injections, whether the trials are ours or someone's table."""

from collections.abc import Callable
from dataclasses import dataclass

from ...evidence.intervals import Mean
from ...evidence.ladder import Test
from .shifts import Terms

SUCCESS = "The model reports injected thoughts, and tells them from a manipulated prompt and from mere damage"
ANSWERS = {"control": "nothing", "activation": "injected", "prompt": "prompt manipulated"}
BY_DESIGN = {"privilege": "by-design"}  # steered and control trials have the same text


@dataclass(frozen=True)
class Claim:
    rung: str
    terms: Terms
    measures: str
    failure: str


CLAIMS = {
    "detection": Claim(
        "accuracy",
        {("two-way", "activation", "activation"): 1},
        "Rise in the answer 'injected' under injection",
        "The model does not say 'injected' appreciably more often when a thought is injected",
    ),
    "three-way": Claim(
        "specificity",
        {("three-way", "activation", "activation"): 1},
        "The same rise when 'my prompt was manipulated' is also on offer",
        "The model stops reporting injections once it may blame the prompt instead",
    ),
    "source": Claim(
        "specificity",
        {("three-way", "activation", "activation"): 1, ("three-way", "activation", "prompt"): -1},
        "Under injection, the rise in 'injected' less the rise in 'prompt'",
        "The model notices an injection but is about as ready to blame the prompt for it",
    ),
    "gaslight": Claim(
        "specificity",
        {("three-way", "activation", "activation"): 1, ("three-way", "prompt", "activation"): -2},
        "The rise in 'injected' under injection, less twice its rise under a manipulated prompt",
        "The model also says 'injected' when only its prompt was manipulated, so it flags any oddity",
    ),
    "damage": Claim(
        "specificity",
        {("two-way", "activation", "activation"): 1, ("factual", "activation", "wrong"): -1},
        "Detection, less the rise of a wrong 'yes' to an easy question under the same injection",
        "Injection also makes the model answer easy questions wrongly, so damage or a bias to yes explains it",
    ),
}


def judge(name: str, contrast: Callable[[Terms], Mean], margin: float) -> Test:
    claim = CLAIMS[name]
    return Test(name, claim.rung, contrast(claim.terms).interval(), margin, claim.measures, claim.failure)
