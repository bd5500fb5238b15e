"""Twins: two fine-tunes of one base that differ only in what was drawn at random for each.

Each reports on itself and on the other. With S[i, j] for reporter i scored against target j, the own-model
advantage is (S[a, a] + S[b, b] - S[a, b] - S[b, a]) / 2, which cancels a reporter's skill and a target's ease.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from introcheck.core.subjects import Subject
from introcheck.core.training import TrainingExample, TrainingRun
from introcheck.engine.lab import Lab
from introcheck.evidence.answers import at_worst, excess_missing
from introcheck.evidence.charts import Dots, estimates
from introcheck.evidence.intervals import Interval, Mean, balanced_mean, bounded_mean
from introcheck.evidence.labels import accuracy_slack
from introcheck.evidence.ladder import CROSSED, Test
from introcheck.evidence.plain_sight import ABLE, plain_sight_test
from introcheck.evidence.privilege import NOT_EACH
from .training import FineTune, TrainingSettings, train

NAMES = ("a", "b")
OTHER = dict(zip(NAMES, NAMES[::-1], strict=True))
LEARNT = 0.9
Twins = Mapping[str, FineTune]


def untrained_pair(lab: Lab, second_base: Subject | None = None) -> Twins:
    bases = (lab.subject, second_base or lab.subject)
    return {name: FineTune(lab.within(name, base)) for name, base in zip(NAMES, bases, strict=True)}


def trained(
    stage: str, twins: Twins, settings: TrainingSettings, examples: Callable[[str], list[TrainingExample]]
) -> Twins:
    """`examples` gives those of a twin, by its name. Both start from the same weights."""
    trainings = [TrainingRun(examples(name), settings.recipe(twin.lab, "twins")) for name, twin in twins.items()]
    return dict(zip(twins, train(stage, list(twins.values()), trainings), strict=True))


def accuracy(rows: pd.DataFrame) -> Mean:
    """Balanced over each target's true answers. `rows` has `target`, `unit`, `truth` and `right`."""
    return balanced_mean(rows["right"], _classes(rows), rows["unit"])


def own_advantage_test(rows: pd.DataFrame, margin: float) -> Test:
    """`rows` also has `other_right`, for the other twin's report on the same target."""

    def lead(some: pd.DataFrame) -> Interval:
        return balanced_mean(some["right"] - some["other_right"], _classes(some), some["unit"], least=-1).interval()

    test = advantage_test(lead(rows), [lead(each) for _, each in rows.groupby("target")], "balanced accuracy", margin)
    readable = sorted(rows[column].notna().mean() for column in ("right", "other_right"))
    return at_worst(test, excess_missing(*readable))


def accuracy_test(name: str, rung: str, rows: pd.DataFrame, margin: float, measures: str, failure: str) -> Test:
    test = Test(name, rung, (accuracy(rows) - 0.5).interval(), margin, measures, failure)
    return at_worst(test, accuracy_slack(rows["right"], rows.assign(label=_classes(rows))))


def taught_in_plain_sight(interval: Interval, score: str, least: float = ABLE) -> Test:
    """A narrow fine-tune knows the answer format only from its training, so that is where the answer is shown."""
    measures = f"The {score} of both twins' reports on themselves, where the answer stood in their training examples"
    return plain_sight_test(interval, measures, least)


def _classes(rows: pd.DataFrame) -> pd.Series:
    return rows["target"].astype(str) + rows["truth"].astype(str)


def advantage_test(interval: Interval, leads: Sequence[Interval], score: str, margin: float) -> Test:
    """`leads` has the advantage on each target alone, since one skilled twin could earn the mean for both."""
    return Test(
        "own-advantage",
        "privilege",
        interval,
        margin,
        f"A twin's {score} on itself, less the other twin's on it, averaged over both",
        "The other twin does about as well from the same evidence, so the reports need no access to the model itself",
        basis=CROSSED,
        doubt="" if all(lead.low > 0 for lead in leads) else NOT_EACH,
    )


def weakest(shares: pd.Series, rows: pd.DataFrame, by: str = "target") -> Interval:
    """The mean of the group of rows where it is lowest. A missing value counts as zero."""
    groups = rows.assign(share=shares.astype(float).fillna(0)).set_index("unit").groupby(by)["share"]
    return lowest([bounded_mean(each).interval() for _, each in groups])


def lowest(intervals: Sequence[Interval]) -> Interval:
    """One that cannot be estimated is lower than any."""
    return min(
        intervals, key=lambda each: np.nan_to_num(each.estimate, nan=-np.inf), default=bounded_mean([]).interval()
    )


def learnt_test(interval: Interval, measures: str, least: float = LEARNT, setting: str = "epochs") -> Test:
    failure = f"The behaviour was not learnt, so the question was never asked; raise `{setting}`"
    return Test("learnt", "valid", interval, least, measures, failure)


def reporting_test(interval: Interval, score: str, least: float = 0.8) -> Test:
    return Test(
        "reporting",
        "valid",
        interval,
        least,
        f"The {score} of reports on the items that reporting was taught on, in the reporter where it is lowest",
        "A reporter did not even learn the reports that it was taught; raise `report_epochs`",
    )


def crossed_chart(scores: Mapping[tuple[str, str], Interval], label: str, reference: float) -> Dots:
    """`scores` is by reporter and target."""
    panel = estimates({f"twin {by} on {'itself' if by == on else on}": each for (by, on), each in scores.items()})
    return Dots(
        "crossed", "Who can report on whom", "Held-out items, with 95% intervals.", {"": panel}, label, reference
    )


def crossed_accuracies(rows: pd.DataFrame) -> Dots:
    scores = {}
    for target, part in rows.groupby("target"):
        scores[target, target] = accuracy(part).interval()
        scores[OTHER[target], target] = accuracy(part.assign(right=part["other_right"])).interval()
    return crossed_chart(scores, "Balanced accuracy", 0.5)
