"""A run that may stop early, or that grows, looks at its data more than once. Each look pays with wider intervals."""

from dataclasses import dataclass

from scipy import stats

from .findings import Finding
from .intervals import TAIL
from .ladder import OBSERVERS, PLAIN_SIGHT, POSITIVE, QUESTIONS, Test


@dataclass(frozen=True)
class Look:
    units: float  # the share of the held-out units that it has
    spends: float  # its share of an interval's 5% of misses


# By the union bound, all the intervals of one estimate hold together with 95% confidence.
LOOKS = (Look(1 / 3, 0.2), Look(1.0, 0.8))
WHOLE = Look(1.0, 1.0)


def spent_at(size: int) -> float:
    """The share of an interval's usual misses at a run's first size, its second, and so on.

    Nobody knows at the first that the run will grow, so it spends a whole share. All later ones together spend another.
    """
    return 0.5 ** (size - 1)


def widening(now: float, later: float) -> float:
    """Of an interval, between two looks that spend these shares."""
    return float(stats.norm.isf(TAIL * later) / stats.norm.isf(TAIL * now))


def decided(finding: Finding) -> bool:
    """Whether every test that the verdict rests on lies wholly on one side of its margin."""
    ladder = finding.ladder
    verdict, stop = ladder.climb
    if verdict == "inconclusive":
        return False
    if verdict in POSITIVE and ladder.basis == OBSERVERS and ladder.strongest_basis != OBSERVERS:
        return False  # a lead over the observers is not the last word while a stronger test is undecided
    if verdict in POSITIVE and not all(_surely_passes(test) or _surely_fails(test) for test in ladder.against_reading):
        return False
    unable = any(test.name == PLAIN_SIGHT and test.status == "fail" for test in ladder.deciding("valid"))
    if unable and all(test.estimate > test.margin for test in ladder.deciding("accuracy")):
        return False  # more units may yet show that the model can do the task
    for rung in QUESTIONS:
        tests = ladder.deciding(rung)
        if any(test.refutes and _surely_fails(test) for test in tests):
            return True
        if not all(_surely_passes(test) for test in tests if test.required):
            return False
        if rung == stop and verdict not in POSITIVE:
            return False
    return True


def reaches_controls(finding: Finding, is_last_look: bool) -> bool:
    """Whether a test above accuracy could decide the verdict now. Before the last look, only a sure pass lets it."""
    lower = ("valid", "accuracy")
    if finding.ladder.climb[1] in lower:
        return False
    tests = (test for rung in lower for test in finding.ladder.deciding(rung) if test.required)
    return is_last_look or all(map(_surely_passes, tests))


def needs_no_more_controls(finding: Finding) -> bool:
    """Whether the climb stops below specificity, or fails there with all that the rung needs.

    Further controls of specificity, and the rungs above it, could then change no verdict.
    """
    verdict, stop = finding.ladder.climb
    if stop == "specificity":
        return verdict != "inconclusive" and all(gap.rung != stop for gap in finding.gaps)
    return verdict not in POSITIVE


def _surely_passes(test: Test) -> bool:
    return test.status == "pass" and (test.settled or test.low > test.margin)


def _surely_fails(test: Test) -> bool:
    """A count of units has no interval, and can still grow."""
    return test.status == "fail" and (test.settled or test.low < test.high < test.margin or test.rung != "valid")
