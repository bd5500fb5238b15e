"""Values as words."""

from typing import Any

import numpy as np
import pandas as pd


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def cell(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(f"{item:g}" if isinstance(item, float) else str(item) for item in value) or "default"
    if pd.isna(value):
        return "\N{EN DASH}"
    if isinstance(value, float | np.floating):
        return f"{value:z.3f}"
    return f"{value:,}" if type(value) is int else str(value)
