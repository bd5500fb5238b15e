"""Each paradigm passes a real network that reports, and catches one that does not."""

import pytest

from introcheck.commands.validate import audit_wired
from introcheck.validation.wired.registry import WIRED

# `validate --wired` audits them all. These are the quickest.
QUICK = [(each, 0) for each in WIRED if each.paradigm in ("prefill", "localisation", "latent")]
QUICK += [(each, 0) for each in WIRED if each.name == "reads its state"]
PUSHED = [each for each in WIRED if each.name in ("reads its state", "moves its state")]


@pytest.mark.parametrize(("wired", "seed"), QUICK, ids=lambda each: getattr(each, "name", each))
def test_a_network_gets_its_verdict_and_an_impostor_passes_the_published_test(wired, seed):
    finding = audit_wired(wired, seed)
    assert wired.truth.score(finding)["right"], finding.summary
    assert finding.rungs["accuracy"] == "pass"


@pytest.mark.parametrize("wired", PUSHED, ids=lambda each: each.name)
def test_the_push_finds_the_layer_that_a_network_reads(wired):
    finding = audit_wired(wired, seed=3)
    assert finding.basis == "intervention" and finding.verdict in ("first-order", "privileged")
