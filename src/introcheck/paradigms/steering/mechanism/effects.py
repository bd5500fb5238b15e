"""Three effects, and the share of each that a set of parts carries."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from introcheck.evidence.answers import uneven
from introcheck.evidence.intervals import Interval, Mean, bounded_mean, share_of

REPORT, FIRST_ORDER, INPUT_TASK = MEASURES = ("report", "first-order", "input task")
CARRIED, SPARED = 0.5, 0.8  # the least shares: of the report, and of everything else
# Each arm's effect is that of one trial less another's.
ARMS = {
    "whole": ("treated", "control"),
    "restored": ("treated", "restored"),
    "written": ("written", "control"),
    "ablated": ("ablated treated", "ablated control"),
}


class Effects:
    """By concept. A report counts in probability, as `detection` does, unless `in_log_odds`.

    A saturated probability hides what one part does, so the search uses log-odds. But half of a
    large swing in log-odds may be no report at all, so the tests do not.
    """

    def __init__(self, *tables: pd.DataFrame, in_log_odds: bool = False) -> None:
        table = pd.concat(tables, ignore_index=True)
        values = table.assign(
            value=table["odds"] if in_log_odds else table["p"].mask(table["measure"] == FIRST_ORDER, table["odds"])
        )
        self._values = values.groupby(["measure", "set", "trial", "concept"])["value"].mean().unstack()
        self.uneven = uneven(values["value"].notna(), values["trial"])

    def change(self, measure: str, arm: str, parts: str = "") -> pd.Series:
        first, second = (self._values.loc[measure, "" if t in ARMS["whole"] else parts, t] for t in ARMS[arm])
        return first - second

    def whole(self, measure: str) -> Interval:
        change = self.change(measure, "whole")
        reach = max(change.abs().max(), 1e-3) if measure == FIRST_ORDER else 1
        return bounded_mean(change, -reach, reach).interval()

    def absent(self, margin: float) -> list[str]:
        """Shares of nothing are noise."""
        wholes = {measure: self.whole(measure) for measure in MEASURES}
        return [measure for measure, whole in wholes.items() if not (whole.low > 0 and whole.estimate > margin)]

    def rough_share(self, measure: str, arm: str, parts: str) -> float:
        whole = self.change(measure, "whole").mean()
        return float(np.nan_to_num(self.change(measure, arm, parts).mean() / whole)) if whole else 0.0

    def share(self, measure: str, arm: str, parts: str) -> Mean:
        return share_of(self.change(measure, arm, parts), self.change(measure, "whole"))

    def lead(self, arm: str, parts: str, control: str) -> Mean:
        """In shares of the report."""
        gap = self.change(REPORT, arm, parts) - self.change(REPORT, arm, control)
        return share_of(gap, self.change(REPORT, "whole"), least=-1)

    def room(self, parts: str) -> Mapping[tuple[str, str], Mean]:
        """By how much the set meets each condition."""
        return {
            **{(REPORT, arm): self.share(REPORT, arm, parts) - CARRIED for arm in ("restored", "written")},
            **{
                (FIRST_ORDER, arm): self.share(FIRST_ORDER, arm, parts) * -1 + (1 - SPARED)
                for arm in ("restored", "written")
            },
            (INPUT_TASK, "ablated"): self.share(INPUT_TASK, "ablated", parts) - SPARED,
        }
