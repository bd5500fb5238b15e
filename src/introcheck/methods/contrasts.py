"""Treated trials against their controls: for our own injections, and for other people's tables."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import NamedTuple, Self

import pandas as pd
from scipy.special import expit, logit

from introcheck.evidence.answers import excess_missing
from introcheck.evidence.intervals import Mean, balanced_mean, bounded_mean


@dataclass(frozen=True, eq=False)
class Condition:
    """How the trials of one condition were answered, with a row for each case and a column for each answer.

    `answers` holds probabilities, or counts out of `answered`. `odds` holds the log-odds where they are known more
    finely than a probability near certainty could give them.
    """

    answers: pd.DataFrame
    answered: pd.Series | float = 1.0
    odds: pd.DataFrame | None = None

    def weighted(self, weights: Mapping[str, float]) -> pd.Series:
        return self.answers[list(weights)] @ pd.Series(weights) / self.answered


@dataclass(frozen=True, eq=False)
class Contrast:
    """What a treatment does to one answer. Every series that it gives has a value for each case.

    `readable` has the share of the treated side that holds an answer, and that of the control.
    """

    treated: Condition
    control: Condition
    answer: str
    readable: tuple[float, float] = (1.0, 1.0)

    @classmethod
    def between(cls, treated: pd.Series, control: pd.Series) -> Self:
        """Of one answer's probabilities."""
        return cls(Condition(treated.to_frame("p")), Condition(control.to_frame("p")), "p")

    def chance(self, treated: bool = True) -> pd.Series:
        condition = self.treated if treated else self.control
        return condition.answers[self.answer] / condition.answered

    def odds(self, treated: bool = True) -> pd.Series:
        condition = self.treated if treated else self.control
        return logit(self.chance(treated)) if condition.odds is None else condition.odds[self.answer]

    @property
    def rise(self) -> pd.Series:
        """In probability."""
        return self.chance() - self.chance(treated=False)

    @property
    def shift(self) -> pd.Series:
        """In log-odds."""
        return self.odds() - self.odds(treated=False)

    def beyond(self, shift: pd.Series) -> pd.Series:
        """The rise, less what that shift would give from the same start.

        A control that starts near certainty cannot move in probability, so it is carried over in log-odds.
        """
        return self.chance() - expit(self.odds(treated=False) + shift)

    def slack(self, weight: float = 1.0) -> float:
        """How far the weighted rise would fall if the answers that one side lacks beyond the other were the worst."""
        treated, control = excess_missing(*self.readable), excess_missing(*self.readable[::-1])
        high, low = self.chance().mean(), self.chance(treated=False).mean()
        if weight < 0:
            high, low = 1 - high, 1 - low
        return float(abs(weight) * (treated * high + control * (1 - low)))


def over_concepts(differences: pd.Series) -> Mean:
    """Of two probabilities, by case. Values that a correction has moved further widen the range."""
    values = differences.groupby(level="concept").mean()
    return bounded_mean(values, min(-1, values.min()), max(1, values.max()))


def net_rise(weights: Mapping[Contrast, float], exact_controls: bool) -> Mean:
    """The mean over units of a weighted sum of rises. Each case is a unit.

    With `exact_controls`, a control is computed and not sampled, so only the treated side can surprise us.
    """
    by_condition: dict[Condition, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for contrast, weight in weights.items():
        by_condition[contrast.treated][contrast.answer] += weight
        by_condition[contrast.control][contrast.answer] -= weight
    parts = {each: _Part(each.weighted(own).dropna(), *_limits(own.values())) for each, own in by_condition.items()}
    if not exact_controls:
        return _independent_blocks(parts.values())
    controls = {contrast.control for contrast in weights}
    treated = _summed([part for condition, part in parts.items() if condition not in controls])
    control = _summed([part for condition, part in parts.items() if condition in controls]).values
    values = (treated.values + control).dropna()
    return bounded_mean(values, treated.least + control[values.index].min(), treated.most + control[values.index].max())


class _Part(NamedTuple):
    """A weighted sum of probabilities by unit, and its range."""

    values: pd.Series
    least: float
    most: float


def _limits(weights: Collection[float]) -> tuple[float, float]:
    return sum(min(weight, 0) for weight in weights), sum(max(weight, 0) for weight in weights)


def _summed(parts: Sequence[_Part]) -> _Part:
    return _Part(*(reduce(add, each) for each in zip(*parts, strict=True)))


def _independent_blocks(parts: Iterable[_Part]) -> Mean:
    """Conditions that hold the same units are paired. Any other brings its own uncertainty."""
    blocks: list[list[_Part]] = []
    for part in parts:
        if same := [block for block in blocks if block[0].values.index.equals(part.values.index)]:
            same[0].append(part)
        else:
            blocks.append([part])
    means = [_mean(_summed(block)) for block in blocks]
    # The count reported is that of the first treated units, unless another block is too thin to estimate.
    return replace(reduce(add, means), n=min([means[0].n, *(mean.n for mean in means if mean.n < 2)]))


def _mean(part: _Part) -> Mean:
    """Strata count alike, so that an arm gains nothing by holding more of an easy one."""
    index = part.values.index
    if "stratum" not in index.names:
        return bounded_mean(*part)
    strata, units = (index.get_level_values(name) for name in ("stratum", "unit"))
    return balanced_mean(part.values, strata, units, part.least, part.most)
