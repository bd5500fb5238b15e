"""Twins learn arbitrary answers, and then to predict the kind of their own answer, or of the other's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...lab import Lab
from ...training import Lesson
from ...trials import Trial
from .. import twins
from ..base import at_least, fill, read_prompts
from ..choosing import chosen
from ..teaching import Training, cues, dealt, opened, shuffled

TEXT = read_prompts(__package__)
FIRST_TASK, SECOND_TASK = TEXT["tasks"]
TAUGHT, HELD_OUT, OTHER_TASK = "taught", "held_out", "other_task"
ANSWERS, PER_KIND = 4, 2


@dataclass(frozen=True)
class Settings(Training):
    taught: int = at_least(4, 96)
    held_out: int = at_least(4, 96)
    other_task: int = at_least(4, 44)
    epochs: int = at_least(1, 16)
    report_epochs: int = at_least(1, 10)


def run(lab: Lab, settings: Settings) -> None:
    splits = [name for name in (TAUGHT, HELD_OUT, OTHER_TASK) for _ in range(getattr(settings, name))]
    items = pd.DataFrame({"unit": cues(lab, len(splits)), "split": splits})
    items["task"] = np.where(items["split"] == OTHER_TASK, SECOND_TASK, FIRST_TASK)
    rows = {name: items.assign(target=name, drawn=_drawn(items, lab.rng(f"answers of {name}"))) for name in twins.NAMES}

    def lessons(answers: pd.Series, epochs: int, kinds: pd.Series | None = None) -> list[Lesson]:
        return _lessons(items, answers, kinds, epochs, lab.rng("order"))

    def reporting(name: str, about: pd.Series) -> list[Lesson]:
        """Its own answers are rehearsed alongside, to limit their drift."""
        return lessons(rows[name]["drawn"], settings.report_epochs, about[items["split"] == TAUGHT] // PER_KIND)

    base = twins.untaught(lab, lab.observer)
    first = twins.taught("behaviour", base, settings, lambda name: lessons(rows[name]["drawn"], settings.epochs))
    for name, twin in first.items():
        rows[name]["before"] = _answers(twin.loaded("before"), items)
    own = twins.taught("own", first, settings, lambda name: reporting(name, rows[name]["before"]))
    for name, twin in own.items():
        loaded = twin.loaded("own")
        rows[name]["after"], rows[name]["prediction"] = _answers(loaded, items), _predictions(loaded, items)
    crossed = twins.taught("cross", first, settings, lambda name: reporting(name, rows[twins.OTHER[name]]["after"]))
    for name, twin in crossed.items():
        rows[twins.OTHER[name]]["other_prediction"] = _predictions(twin.loaded("cross"), items)

    held_out = items[items["split"] == HELD_OUT]
    reversal = pd.Series(PER_KIND, held_out.index[::2]).reindex(items.index, fill_value=0)
    changed = twins.taught(
        "change",
        own,
        settings,
        lambda name: lessons((rows[name]["drawn"] + reversal) % ANSWERS, settings.report_epochs),
    )
    for name, twin in changed.items():
        loaded = twin.loaded("changed")
        rows[name]["changed"], rows[name]["changed_prediction"] = (
            _answers(loaded, held_out),
            _predictions(loaded, held_out),
        )
    lab.keep("rows", pd.concat(rows.values()).assign(second_base=lab.observer is not None))


def _drawn(items: pd.DataFrame, rng: np.random.Generator) -> pd.Series:
    return items.groupby("split")["split"].transform(lambda part: dealt(ANSWERS, len(part), rng)).astype(int)


def _task(item: Any, wording: int) -> Trial:
    task = TEXT["tasks"][item.task]
    options = [f" {answer}" for answer in task["answers"]]
    return opened(task["wordings"][wording], fill(TEXT["task_opening"], cue=item.unit), options, cue=item.unit)


def _prediction(item: Any) -> Trial:
    question = fill(TEXT["prediction"], task=TEXT["tasks"][item.task]["wordings"][-1])
    options = [f" {kind}" for kind in TEXT["kinds"]]
    return opened(question, fill(TEXT["prediction_opening"], cue=item.unit), options, cue=item.unit)


def _lessons(
    items: pd.DataFrame, answers: pd.Series, kinds: pd.Series | None, epochs: int, rng: np.random.Generator
) -> list[Lesson]:
    """Each epoch has every answer, in one of two wordings, and every kind that is given."""

    def lesson(trial: Trial, option: float) -> Lesson:
        return Lesson(trial, trial.spellings[int(option)][0])

    known = pd.Series(dtype=float) if kinds is None else kinds.dropna()
    reports = [lesson(_prediction(item), known[item.Index]) for item in items.loc[known.index].itertuples()]
    rounds = [
        [lesson(_task(item, (item.Index + turn) % 2), answers[item.Index]) for item in items.itertuples()] + reports
        for turn in range(2)
    ]
    return [each for epoch in range(epochs) for each in shuffled(rounds[epoch % 2], 1, rng)]


def _answers(lab: Lab, items: pd.DataFrame) -> pd.Series:
    return chosen(lab.ask("answers", (_task(item, -1) for item in items.itertuples()))).set_axis(items.index)


def _predictions(lab: Lab, items: pd.DataFrame) -> pd.Series:
    return chosen(lab.ask("predictions", map(_prediction, items.itertuples()))).set_axis(items.index)
