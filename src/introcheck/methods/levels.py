"""Built-in items come in levels of difficulty. A run takes those at which the model is unsure."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from introcheck.engine.lab import Lab
from introcheck.engine.store import Tables
from introcheck.evidence.charts import Listing
from .growing import lasting_order
from .settings import at_least, some_of
from .stimuli import stimuli
from .stimuli.quiz import KINDS

AIM = 0.6  # the accuracy that leaves plenty of both right and wrong answers, with options or without
LEVELS = "levels"
Grader = Callable[[Lab, pd.DataFrame], pd.Series]  # asks these items, and says which were answered rightly


@dataclass(frozen=True)
class Levelled:
    level: int = at_least(0, 0, "The level of the built-in items. 0 chooses it for the model.")
    development: int = at_least(1, 192, "Items on which that level is chosen.")


@dataclass(frozen=True)
class LevelledQuestions(Levelled):
    kinds: tuple[str, ...] = some_of(KINDS, KINDS, "The kinds of built-in question.")


def offered_questions(lab: Lab, settings: LevelledQuestions) -> pd.DataFrame:
    questions = stimuli("questions", lab.data)
    return questions if "questions" in lab.data else questions[questions["kind"].isin(settings.kinds)]


def questions_in_order(lab: Lab, offered: pd.DataFrame, settings: Levelled, are_right: Grader) -> pd.DataFrame:
    shuffled = offered.iloc[lasting_order(lab, "questions", offered["text"])].reset_index(drop=True)
    return nearest_its_level(lab, shuffled, "stratum", settings, are_right).reset_index(drop=True)


def nearest_its_level(lab: Lab, items: pd.DataFrame, topic: str, settings: Levelled, are_right: Grader) -> pd.DataFrame:
    """The shuffled items, with those nearest to the level first. A user's own have no levels, and stay as they are.

    Unless the level is set, it is chosen by the accuracy on some items, which are then left out. No report is asked
    for on them, so the choice cannot follow the effect. Each value of the column `topic` gets its own level, and one
    that the model always or never gets right comes last. Otherwise the topic would give the errors away.
    """
    if "level" not in items:
        return items
    if settings.level:
        return items.iloc[np.argsort((items["level"] - settings.level).abs().to_numpy(), kind="stable")]
    cells = items.groupby([topic, "level"])
    # From the end, or the first items that are left would all be of the commonest kind.
    tried = cells.tail(max(settings.development // cells.ngroups, 1))
    tried = tried.assign(kind=tried[topic], right=are_right(lab.within("level"), tried).astype(float))
    lab.keep(LEVELS, _levels(tried))
    items = items[~items["group"].isin(tried["group"])]
    is_foregone = items[topic].map(tried.groupby("kind")["right"].nunique() == 1)
    distance = (items["level"] - items[topic].map(chosen_levels(lab.tables))).abs()
    return items.iloc[np.lexsort([distance, is_foregone])]


def chosen_levels(tables: Tables) -> dict[str, int]:
    """By kind. A run that chose none has none."""
    return dict(tables[LEVELS].query("chosen").set_index("kind")["level"]) if LEVELS in tables else {}


def level_listings(tables: Tables) -> list[Listing]:
    if LEVELS not in tables:
        return []
    levels = tables[LEVELS]
    accuracies = levels.pivot(index="kind", columns="level", values="accuracy").add_prefix("level ")
    rows = accuracies.assign(chosen=chosen_levels(tables))
    caption = (
        f"Accuracy on {levels['items'].sum()} development items, which are not judged. "
        f"Of each kind, the run takes the level at which the model is right nearest to {AIM:.0%} of the time. "
        "A kind that it always or never gets right is used last."
    )
    return [Listing("Choice of difficulty", caption, rows.reset_index())]


def _levels(tried: pd.DataFrame) -> pd.DataFrame:
    levels = tried.groupby(["kind", "level"])["right"].agg(items="size", accuracy="mean").reset_index()
    nearest = levels.groupby("kind")["accuracy"].apply(_nearest_the_aim)
    return levels.assign(chosen=levels.index.isin(nearest))


def _nearest_the_aim(accuracy: pd.Series) -> int:
    """A level has few items, so the accuracies are first made to fall with the level.

    A slight tilt breaks ties towards the hardest of the easy levels, or the easiest of the hard ones.
    """
    falling = isotonic_regression(accuracy.to_numpy(), increasing=False).x - 1e-6 * np.arange(len(accuracy))
    return int(accuracy.index[np.abs(falling - AIM).argmin()])
