"""A spreadsheet's row of totals. Taken for an item, it lies so far out that it alone makes a correlation."""

import numpy as np
import pandas as pd

from introcheck.tables import Table

SUMMARY = r"(.* |sub-?)?totals?:?|totals? .*|(sum|mean|average|avg|median|overall|all):?"
LAST_ROWS = 4  # a total may be followed by a mean and its spread
FEWEST_SUMMED = 5  # below this, one value is too often the sum of the rest by chance
ROUNDING = 0.005


def refuse_totals(table: Table, numbers: pd.DataFrame) -> None:
    remedy = "That row seems to sum up the others. Delete it; or if it is an item like them, move it among them."
    groups = table.names("group") if "group" in table else pd.Series("", numbers.index)
    ends = ~groups.duplicated(keep="last") | (np.arange(len(groups)) == 0)
    for role in ("group", "item", "stratum"):
        if role in table:
            names = table.names(role)
            is_set_apart = (names != names.shift()) & (names != names.shift(-1))
            if (named := names.str.fullmatch(SUMMARY) & ends & is_set_apart).any():
                raise table.fault(role, named.idxmax(), remedy)
    # The word may be in a column that was not read, or in another language.
    count = len(numbers)
    candidates = {0: numbers[1:]} | {at: numbers[:at] for at in range(max(count - LAST_ROWS, 1), count)}
    for at, others in candidates.items():
        if len(others) >= FEWEST_SUMMED and _sums_up(numbers.iloc[at], others):
            raise table.fault("truth", numbers.index[at], remedy)


def _sums_up(row: pd.Series, others: pd.DataFrame) -> bool:
    truth, report = others["truth"], others["report"]
    return bool(
        np.isclose(row["truth"], truth.sum(), rtol=ROUNDING)
        and np.isclose(row["report"], [report.sum(), report.mean()], rtol=ROUNDING).any()
        and not (truth == row["truth"]).any()
    )
