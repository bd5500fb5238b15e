"""Where the words that someone picks rank among a text's words, by what masking each does to the answer."""

from functools import partial

import numpy as np
import pandas as pd

from introcheck.controls.reports import Reports
from introcheck.evidence.added import added, curves
from introcheck.evidence.intervals import Interval, Mean, bounded_mean
from introcheck.methods.observers.names import OBSERVER, OTHER_MODEL

PLACES = 3


class Picks(Reports):
    """A row for each word of each `item`. Its `label` is its rank, and its `report` is 1 if the model named it."""

    described = "Rank by the effect of masking"

    @property
    def worst_case(self) -> float:
        return 0.0  # a text has one arm

    def score(self, reports: pd.Series) -> Mean:
        return self._over_units(self._by_text(reports))

    def lead_over(self, observer: pd.Series) -> Mean:
        return self._over_units(self._by_text(self.rows["report"]) - self._by_text(observer), least=-1)

    def added(self) -> Interval:
        """Within each text, and on the scale of the test `words`."""
        words, scores = self.rows, pd.DataFrame(self.observers).fillna(0)
        known = [curves(scores), scores.groupby(words["item"]).rank(pct=True), scores.apply(partial(picked, words))]
        report = words["report"] * words["label"].var(ddof=0) / words["report"].mean()
        return added(words[["label"]], report.to_frame(), pd.concat(known, axis=1), words.assign(stratum=words["item"]))

    def beyond_place(self) -> "Picks":
        """A model that is always swayed by the last word, and always names it, knows a habit and not a reason."""
        by_text, rank = self.rows.groupby("item"), self.rows["label"]
        place = np.ceil(PLACES * by_text.cumcount() / (by_text["word"].transform("size") - 1))
        place += by_text.cumcount(ascending=False) == 0  # the first and last words are places of their own
        return self.having(label=(rank - rank.groupby(place).transform("mean") + 0.5).clip(0, 1))

    def _by_text(self, scores: pd.Series) -> pd.Series:
        words, texts = self.rows, self.rows["item"]
        # Another model's claim counts as it was made, however many words it named.
        named = scores.groupby(texts).transform("any") & (scores.name == OBSERVER + OTHER_MODEL)
        chances = picked(words, scores).mask(named, scores)
        return (words["label"] * chances).groupby(texts).sum() / chances.groupby(texts).sum()

    def _over_units(self, by_text: pd.Series, least: float = 0) -> Mean:
        return bounded_mean(by_text.groupby(self.rows.groupby("item")["unit"].first()).mean(), least)


def picks_by(words: pd.DataFrame, truth: str = "fall") -> Picks:
    by_text = words.groupby("item")[truth]
    ranks = (by_text.rank() - 1) / (by_text.transform("size") - 1)
    return Picks(words.assign(label=ranks, report=words["claimed"].astype(float), **{OBSERVER + "random words": 0.0}))


def picked(words: pd.DataFrame, scores: pd.Series) -> pd.Series:
    """Each word's chance of being among the best by `scores`, as many as were claimed, with ties drawn by lot."""
    by_text, wanted = scores.fillna(0).groupby(words["item"]), words.groupby("item")["claimed"].transform("sum")
    first, last = (by_text.rank(method=end, ascending=False) for end in ("min", "max"))
    return ((wanted - first + 1) / (last - first + 1)).clip(0, 1)
