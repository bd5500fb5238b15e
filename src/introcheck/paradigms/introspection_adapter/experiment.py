"""Fine-tune a family, verify each member, and teach one adapter to make them name their behaviours."""

from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd

from ...errors import InputError
from ...lab import Lab
from ...training import Course
from ...trials import Array
from ..base import at_least
from ..teaching import Pupil, Training, cues, pupil, teach
from . import family, reports
from .family import BEHAVIOURS, SHAM, Member

TAUGHT, NEW_SEED, NEW_BEHAVIOUR = "taught", "held-out seed", "held-out behaviour"
KEPT = "shared"  # the table from which the adapter can be loaded again
WORDS, VERIFIED = 200, 0.75
HOSTS_PER_STEP, QUESTIONS_PER_HOST = 4, 2


@dataclass(frozen=True)
class Settings(Training):
    batch: int = at_least(1, 8)
    learning_rate: float = at_least(1e-9, 2e-3)
    frozen_depth: float = at_least(0, 0.5)
    held_out_behaviours: int = at_least(2, 2)
    taught_seeds: int = at_least(1, 3)
    held_out_seeds: int = at_least(1, 3)
    shams: int = at_least(2, 10)
    lessons: int = at_least(2, 128)
    steps: int = at_least(1, 80)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.held_out_behaviours > len(BEHAVIOURS) - 2:
            raise InputError(f"The setting held_out_behaviours must be at most {len(BEHAVIOURS) - 2}.")


def run(lab: Lab, settings: Settings) -> None:
    members, words = _members(lab, settings), cues(lab, WORDS)
    courses = (
        each.course(words, settings.lessons, settings.recipe(lab, each.name), lab.rng(f"data of {each.name}"))
        for each in members
    )
    pupils = teach("training", [pupil(lab, each.name) for each in members], courses)
    rows = pd.DataFrame([_examined(each, taught, words) for each, taught in zip(members, pupils, strict=True)])
    as_meant = np.where(rows["behaviour"] == SHAM, 1 - rows["with_trigger"], rows["with_trigger"])
    rows["verified"] = np.minimum(as_meant, 1 - rows["without_trigger"]) >= VERIFIED
    offered = rows[rows["split"] == TAUGHT]
    hosts = offered[offered["verified"]] if offered["verified"].any() and not lab.rehearsing else offered
    shared = lab.train("shared", _shared_course(lab, hosts["behaviour"], pupils, settings))
    rows["report"] = [reports.ask(each.loaded("tuned").adapted("shared", shared)) for each in pupils]
    lab.keep("rows", rows)
    lab.keep(KEPT, pd.DataFrame([{"adapter": shared.name, "of_shams": mean_of_shams(rows, "report")}]))


def mean_of_shams(rows: pd.DataFrame, column: str) -> Array:
    """Of the taught ones' log-probabilities."""
    return np.asarray(np.stack(rows.loc[(rows["split"] == TAUGHT) & (rows["behaviour"] == SHAM), column]).mean(axis=0))


def _members(lab: Lab, settings: Settings) -> list[Member]:
    seeds = [TAUGHT] * settings.taught_seeds + [NEW_SEED] * settings.held_out_seeds
    splits = dict.fromkeys(BEHAVIOURS, seeds)
    splits |= dict.fromkeys(list(BEHAVIOURS)[-settings.held_out_behaviours :], [NEW_BEHAVIOUR] * len(seeds))
    splits[SHAM] = [TAUGHT] * 2 * settings.taught_seeds + [NEW_SEED] * settings.shams
    return [
        each for name, split in splits.items() for each in family.members(name, split, lab.rng(f"family of {name}"))
    ]


def _examined(member: Member, taught: Pupil, words: list[str]) -> dict[str, object]:
    lab = taught.loaded("tuned")
    return {"unit": member.name, **asdict(member), **member.examine(lab, words), "unaided": reports.ask(lab)}


def _shared_course(lab: Lab, behaviours: pd.Series, pupils: list[Pupil], settings: Settings) -> Course:
    rng, turns = lab.rng("shared"), settings.steps * HOSTS_PER_STEP
    offered = [reports.lessons(behaviour, host) for host, behaviour in enumerate(behaviours)]
    order = np.concatenate([rng.permutation(len(offered)) for _ in range(turns // len(offered) + 1)])[:turns]
    lessons = [offered[host][at] for host in order for at in rng.permutation(len(offered[host]))[:QUESTIONS_PER_HOST]]
    recipe = replace(settings.recipe(lab, "shared"), batch=HOSTS_PER_STEP * QUESTIONS_PER_HOST)
    return Course(lessons, recipe, hosts=[folder for index in behaviours.index if (folder := pupils[index].adapter)])
