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
from .names import IMITATING, MODEL, label_of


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

    def tests(self, margin: float, added: Interval | None, prefix: str = "") -> list[Test]:
        """The model's lead over whichever observer comes closest, and what it has `added` to them all."""
        leads = {each: self.measure.lead(self.model, scores, self.items) for each, scores in self.observers.items()}
        best = min(leads, key=lambda each: np.nan_to_num(leads[each].estimate))
        lead = Test(
            f"{prefix}observer",
            "privilege",
            smallest(list(leads.values())),
            margin,
            f"{self.measure.described} less that of the best observer ({best})",
            f"An observer who sees only the input ({best}) does about as well or better",
        )
        return against_observers(lead, added, f"{prefix}adds")

    @property
    def names(self) -> list[str]:
        """Each observer once, however it was fitted."""
        return list(dict.fromkeys(label_of(name.removesuffix(IMITATING)) for name in self.observers))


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
