"""Whether the model can do the task at all: the same answer format, with an answer that any reader has."""

from dataclasses import replace

import pandas as pd

from .findings import Finding, Missing
from .intervals import Interval
from .ladder import PLAIN_SIGHT, Test
from .ranking import auroc

ABLE = 0.7  # where guessing gives one half
CANNOT = "The model cannot do the task even with the answer in plain sight, so the test says nothing about it"
NOT_SHOWN = Missing(
    "It was not shown that the model can do the task in plain sight. Run the same audit again to add those trials.",
    "accuracy",
    to_fail=True,
)


def plain_sight_test(interval: Interval, measures: str, least: float = ABLE, settled: bool = True) -> Test:
    return Test(PLAIN_SIGHT, "valid", interval, least, measures, CANNOT, settled=settled)


def able(chance: float) -> float:
    """The accuracy that is as far from this chance to certainty as ABLE is from one half."""
    return round(chance + (1 - chance) * (2 * ABLE - 1), 3)


def needing_plain_sight(finding: Finding) -> Finding:
    """A model may lack the words and not the signal, so without that test there is no `no-signal`."""
    if finding.verdict != "no-signal" or any(test.name == PLAIN_SIGHT for test in finding.tests):
        return finding
    return replace(finding, gaps=[NOT_SHOWN, *finding.gaps])


def ranking_in_plain_sight(rows: pd.DataFrame, measures: str) -> Test:
    """For a report that is judged by its AUROC. `rows` has `report`, `label` and `unit`, and a missing report ties."""
    report = rows["report"].astype(float)
    return plain_sight_test(auroc(report.fillna(report.median()).fillna(0), rows).interval(), measures)
