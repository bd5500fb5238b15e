"""Each paradigm passes a real network that reports, and catches one that does not."""

import pytest

from introcheck.commands.validate import audit_wired
from introcheck.validation.wired.registry import WIRED

# `validate --wired` audits them all. These are the quickest, and two that need the push to find the right layer.
QUICK = [(each, 0) for each in WIRED if each.paradigm in ("prefill", "localisation", "latent")]
PUSHED = [(each, 3) for each in WIRED if each.name in ("reads its state", "moves its state")]


@pytest.mark.parametrize(("wired", "seed"), QUICK + PUSHED, ids=lambda each: getattr(each, "name", each))
def test_a_network_gets_its_verdict_and_an_impostor_passes_the_published_test(wired, seed):
    finding = audit_wired(wired, seed)
    assert wired.truth.score(finding)["right"], finding.summary
    assert finding.rungs["accuracy"] == "pass"
