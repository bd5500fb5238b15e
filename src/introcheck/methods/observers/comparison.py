"""The model against its observers, on the same items and by one measure."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from introcheck.evidence.charts import Dots, estimates
from introcheck.evidence.intervals import Interval, Mean, balanced_mean, smallest
from introcheck.evidence.labels import accuracy
from introcheck.evidence.ladder import Test
from introcheck.evidence.privilege import against_observers
from introcheck.evidence.ranking import auroc, auroc_estimate
from .names import IMITATING, MODEL, PEER, label_of

MOST_NAMED = 5


@dataclass(frozen=True)
class Measure:
    """Scores are series with the index of `items`, which has the columns `unit` and, where there is one, `label`."""

    described: str
    mean: Callable[[pd.Series, pd.DataFrame], Mean]
    lead: Callable[[pd.Series, pd.Series, pd.DataFrame], Mean]  # of the first scores over the second

    def panel(self, scores: Mapping[str, pd.Series], items: pd.DataFrame) -> pd.DataFrame:
        """A row for each name, with its estimate and interval."""
        return estimates({name: self.mean(each, items).interval() for name, each in scores.items()})


def _accuracy_lead(right: pd.Series, observer: pd.Series, items: pd.DataFrame) -> Mean:
    return balanced_mean((right - observer).reindex(items.index), items["label"], items["unit"], least=-1)


def _auroc_lead(report: pd.Series, observer: pd.Series, items: pd.DataFrame) -> Mean:
    """An observer that is reliably backwards has the information too, so it is turned round."""
    return auroc(report, items, less=-observer if auroc_estimate(observer, items) < 0.5 else observer)


ACCURACY = Measure("The model's balanced accuracy", accuracy, _accuracy_lead)
AUROC = Measure("The report's AUROC", auroc, _auroc_lead)


@dataclass(frozen=True, eq=False)
class Comparison:
    measure: Measure
    model: pd.Series
    observers: Mapping[str, pd.Series]
    items: pd.DataFrame

    @cached_property
    def panel(self) -> pd.DataFrame:
        return self.measure.panel({MODEL: self.model, **self.observers}, self.items)

    @cached_property
    def leads(self) -> dict[str, Mean]:
        return {name: self.measure.lead(self.model, scores, self.items) for name, scores in self.observers.items()}

    def tests(self, margin: float, added: Interval | None, prefix: str = "") -> list[Test]:
        """The model's lead over whichever observer comes closest, and what it has `added` to them all."""
        best = min(self.leads, key=lambda each: np.nan_to_num(self.leads[each].estimate))
        lead = Test(
            f"{prefix}observer",
            "privilege",
            smallest(list(self.leads.values())),
            margin,
            f"{self.measure.described} less that of the best observer ({best})",
            f"An observer who sees only the input ({best}) does about as well or better",
        )
        return against_observers(lead, added, f"{prefix}adds")

    @property
    def names(self) -> list[str]:
        """Each observer once, however it was fitted. Many other models are only counted."""
        peers = [name for name in self.observers if name.startswith(PEER)]
        counted = peers if len(peers) > MOST_NAMED else []
        names = (label_of(name.removesuffix(IMITATING)) for name in self.observers if name not in counted)
        return [*dict.fromkeys(names), *([f"each of {len(counted)} other models"] if counted else [])]


def observers_chart(
    panels: pd.DataFrame | Mapping[str, pd.DataFrame],
    caption: str,
    label: str,
    chance: float,
    name: str = "observers",
    title: str = "The model against its observers",
) -> Dots:
    titled = {"": panels} if isinstance(panels, pd.DataFrame) else panels
    return Dots(
        name, title, caption, {key: panel.rename(index=label_of) for key, panel in titled.items()}, label, chance
    )
