"""What a number of units can decide, before any has been seen."""

import math

import numpy as np
from scipy import stats

from .intervals import bounded_mean
from .looks import widening

POWER = 0.8
SPREAD = 0.5  # of the units' values: the most that values from 0 to 1 can have


def different_units(each: int, spare: int | None, seeds: int) -> int:
    """How many the seeds have between them, if each draws that many by lot. Made-up units go by the same names."""
    available = each + (spare or 0)
    return round(available * (1 - (1 - each / available) ** seeds))


def smallest_effect(each: int, units: int, margin: float) -> float:
    """That passes four times in five, on `units` different units of which a run has `each`."""
    reach = _reach(each, SPREAD) * math.sqrt(each / units)
    return max(margin, reach) + float(stats.norm.ppf(POWER)) * SPREAD / math.sqrt(units)


def smallest_difference(units: int, comparisons: int) -> float:
    """That is told from zero four times in five, between two models whose values for a unit are unrelated."""
    spread = SPREAD * math.sqrt(2)
    reach = _reach(units, spread) * widening(1, 1 / comparisons)
    return reach + float(stats.norm.ppf(POWER)) * spread / math.sqrt(units)


def _reach(units: int, spread: float) -> float:
    found = bounded_mean(np.resize([spread, -spread], units), -1, 1).interval()
    return found.estimate - found.low
