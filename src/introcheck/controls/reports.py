"""A report against the truth and against its observers, on the same rows and by one measure."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from introcheck.evidence.added import added_accuracy, added_auroc
from introcheck.evidence.answers import uneven
from introcheck.evidence.charts import Dots, estimates
from introcheck.evidence.findings import Section
from introcheck.evidence.intervals import Interval, Mean, balanced_mean, smallest
from introcheck.evidence.ranking import auroc, auroc_estimate
from introcheck.methods.observers.guesses import decoded
from introcheck.methods.observers.names import IMITATING, MODEL, OBSERVER, OTHER_MODEL, PEER, columns
from introcheck.methods.scoring import matches
from .kinds import Estimate

MOST_NAMED = 5
FEWEST_IN_A_CLASS = 3


@dataclass(frozen=True, eq=False)
class Reports(ABC):
    """`rows` has `report`, `label`, `unit` and the observers' columns. A row whose report is missing stays in."""

    rows: pd.DataFrame
    described: ClassVar[str]  # the measure, as an axis of a chart

    @property
    def chance(self) -> float:
        return 0.5

    @property
    @abstractmethod
    def worst_case(self) -> float:
        """How far the measure would fall if the reports that one label alone lacks were all wrong."""

    @abstractmethod
    def score(self, reports: pd.Series) -> Mean: ...

    @abstractmethod
    def lead_over(self, observer: pd.Series) -> Mean: ...

    @abstractmethod
    def added(self) -> Interval:
        """What the report tells once all the observers are known."""

    def having(self, **columns: pd.Series) -> Self:
        return replace(self, rows=self.rows.assign(**columns))

    @cached_property
    def own(self) -> Mean:
        return self.score(self.rows["report"])

    def above_chance(self) -> Estimate:
        return Estimate((self.own - self.chance).interval(), self.worst_case)

    @cached_property
    def observers(self) -> dict[str, pd.Series]:
        return columns(self.rows.dropna(subset="report"), OBSERVER)

    @cached_property
    def leads(self) -> dict[str, Mean]:
        return {name: self.lead_over(scores) for name, scores in self.observers.items()}

    def lead(self) -> Estimate | None:
        """Over whichever observer comes closest."""
        if not self.leads:
            return None
        best = min(self.leads, key=lambda each: np.nan_to_num(self.leads[each].estimate))
        interval, named = smallest(list(self.leads.values())), Section(observers=self._names)
        return Estimate(interval, self.worst_case, which=best, beside=named)

    def adds(self) -> Estimate | None:
        return Estimate(self.added(), self.worst_case) if self.observers else None

    @property
    def _names(self) -> list[str]:
        """Each observer once, however it was fitted. Many other models are only counted."""
        peers = [name for name in self.observers if name.startswith(PEER)]
        counted = peers if len(peers) > MOST_NAMED else []
        names = (name.removesuffix(IMITATING).removeprefix(PEER) for name in self.observers if name not in counted)
        return [*dict.fromkeys(names), *([f"each of {len(counted)} other models"] if counted else [])]

    def panel_of(self, reports: Mapping[str, pd.Series]) -> pd.DataFrame:
        """A row for each name, with its estimate and interval."""
        return estimates({name: self.score(each).interval() for name, each in reports.items()})

    @cached_property
    def panel(self) -> pd.DataFrame:
        return self.panel_of({MODEL: self.rows["report"], **self.observers})

    def chart(
        self,
        caption: str,
        panels: Mapping[str, pd.DataFrame] | None = None,
        name: str = "observers",
        title: str = "The model against its observers",
    ) -> Dots:
        panels = panels or {"": self.panel}
        labelled = {key: panel.rename(index=lambda each: each.removeprefix(PEER)) for key, panel in panels.items()}
        return Dots(name, title, caption, labelled, self.described, self.chance)


class Ranked(Reports):
    """The report should be higher where the `label` is 1. Only rows of one `stratum` are compared."""

    described = "AUROC"

    @property
    def worst_case(self) -> float:
        return uneven(self.rows["report"].notna(), self.rows["label"]) * self.own.estimate

    def score(self, reports: pd.Series) -> Mean:
        return auroc(reports, self.rows)

    def lead_over(self, observer: pd.Series) -> Mean:
        """An observer that is reliably backwards has the information too, so it is turned round."""
        is_backwards = auroc_estimate(observer, self.rows) < 0.5
        return auroc(self.rows["report"], self.rows, less=-observer if is_backwards else observer)

    def added(self) -> Interval:
        return added_auroc(self.rows["report"], pd.DataFrame(self.observers, self.rows.index), self.rows)


class Labelled(Reports):
    """The report and the observers each name a `label`."""

    described = "Balanced accuracy"

    @property
    def chance(self) -> float:
        return 1 / max(self.rows["label"].nunique(), 1)

    @property
    def worst_case(self) -> float:
        by_label = self.right(self.rows["report"]).groupby(self.rows["label"])
        readable = by_label.count() / by_label.size()
        return float((by_label.mean() * (1 - readable / readable.max())).mean())

    @cached_property
    def observers(self) -> dict[str, pd.Series]:
        found = columns(self.rows, OBSERVER)
        return found | ({OTHER_MODEL: decoded(found[OTHER_MODEL], self.rows["label"])} if OTHER_MODEL in found else {})

    def right(self, reports: pd.Series) -> pd.Series:
        return matches(reports, self.rows["label"])

    def score(self, reports: pd.Series) -> Mean:
        return balanced_mean(self.right(reports), self.rows["label"], self.rows["unit"])

    def lead_over(self, observer: pd.Series) -> Mean:
        gaps = self.right(self.rows["report"]) - self.right(observer)
        return balanced_mean(gaps, self.rows["label"], self.rows["unit"], least=-1)

    def added(self) -> Interval:
        return added_accuracy(self.rows["report"], pd.DataFrame(self.observers), self.rows)

    def within_strata(self) -> Estimate:
        """Less chance, where each label of each `stratum` is a class. Thin classes are left out."""
        rows = self.rows.assign(right=self.right(self.rows["report"])).dropna(subset="right")
        rows = rows[rows.groupby(["stratum", "label"])["unit"].transform("nunique") >= FEWEST_IN_A_CLASS]
        labels = rows.groupby("stratum")["label"].transform("nunique")
        rows, labels = rows[labels > 1], labels[labels > 1]
        classes = rows.groupby(["stratum", "label"]).ngroup()
        chance = float((1 / labels).groupby(classes).first().mean())
        return Estimate((balanced_mean(rows["right"], classes, rows["unit"]) - chance).interval(), self.worst_case)
