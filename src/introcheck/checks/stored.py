"""The tables of a check with `--by`, as one set that a run folder can hold."""

from collections.abc import Mapping

import pandas as pd

from introcheck.engine.store import Tables

VALUES = "by"


def together(tables: Mapping[str, Tables]) -> Tables:
    numbered = {f"by {at}.{name}": table for at, each in enumerate(tables.values()) for name, table in each.items()}
    return {VALUES: pd.DataFrame({"value": list(tables)}), **numbered}


def by_value(tables: Tables) -> dict[str | None, Tables]:
    """A check without `--by` has the one value None."""
    if VALUES not in tables:
        return {None: tables}
    return {
        value: {name.partition(".")[2]: table for name, table in tables.items() if name.startswith(f"by {at}.")}
        for at, value in enumerate(tables[VALUES]["value"])
    }
