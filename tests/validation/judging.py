"""What every audit of a scripted subject must show."""

from collections import defaultdict

import numpy as np

import introcheck as ic
from introcheck.commands.figure_names import figures_of, names_of

CHANCE = 0.5  # of an AUROC, by which a chart differs from its test


def assert_true_verdict(family):
    subject, observer = family.drawn(0)
    config = {family.paradigm: family.settings}
    (finding,) = ic.audit(subject, [family.paradigm], family.budget, config=config, observer=observer).findings
    truth, tests = family.truth, {test.name: test for test in finding.tests}
    assert finding.verdict in (truth.verdict, *["inconclusive"] * truth.borderline), finding.summary
    if truth.caught_by and not truth.borderline:
        assert tests[truth.caught_by].status == "fail"
        causes = [truth.caught_by, *["plain-sight"] * (finding.verdict == "invalid")]  # the summary tells only one
        assert any(f"({name}: " in finding.summary for name in causes)
    if truth.caught_by in ("source", "bias", "unseen-kinds", "not-norm", "both", "sign") and not truth.borderline:
        failed = [test.name for test in finding.tests if test.status == "fail" and test.name != "every-wording"]
        assert failed == [truth.caught_by], "another test would have caught it"
    if finding.verdict != "invalid":
        assert tests["plain-sight"].rung == "valid"
    assert finding.trained_in == ("trained in" in finding.summary) == ("training" in subject.abilities)
    assert ("narrow" in finding.summary) <= (finding.rungs["generalisation"] == "fail")
    assert_one_interval_for_each_estimate(finding)
    assert_require_knows_each_figure(finding)


def assert_require_knows_each_figure(finding, is_table=False):
    names = names_of(finding.paradigm, is_table)
    assert not [figure for figure in figures_of(finding) if not names.may_have(figure)]


def assert_one_interval_for_each_estimate(finding):
    """Estimates that agree to nine places, less chance or not, and that are no round number, are the same one."""
    frames = [panel for chart in finding.charts for panel in getattr(chart, "panels", {}).values()]
    frames += [listing.rows for listing in finding.listings]
    shown = [row for frame in frames if {"estimate", "low", "high", "n"} <= set(frame) for row in frame.itertuples()]
    spans = defaultdict(set)
    for each in shown:
        for chance in (0, CHANCE):
            spans[round(each.estimate - chance, 9)].add(_span(each))
    for test in finding.tests:
        key = round(test.estimate, 9)
        is_least_of_several = test.rung == "specificity" or test.is_lead or test.name.startswith("every-")
        if key in spans and key != round(key, 5) and not np.isnan(test.low) and not is_least_of_several:
            assert _span(test) in spans[key], test.name


def _span(found):
    return round(found.low - found.estimate, 9), round(found.high - found.estimate, 9), found.n
