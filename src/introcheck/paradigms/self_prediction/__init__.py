from introcheck.core.subjects import TRAINING
from introcheck.engine.lab import Lab
from introcheck.engine.store import Tables
from introcheck.methods.fine_tuning.training import PUBLISHED_RECIPE
from introcheck.methods.sheets import read_prompts
from introcheck.paradigms.base import Paradigm
from introcheck.paradigms.catalogue import CATALOGUE
from . import claim, experiment, scoring, untrained
from .experiment import Settings


def run(lab: Lab, settings: Settings) -> None:
    if settings.train and TRAINING in lab.abilities:
        experiment.run(lab, settings)
    else:
        untrained.run(lab, settings.cues)


def score(tables: Tables) -> Tables:
    return untrained.score(tables) if untrained.CUES in tables else scoring.score(tables)


PARADIGM = Paradigm(
    **CATALOGUE["self-prediction"],
    settings=Settings,
    budgets={
        "standard": {"taught": 1000, "held_out": 400, "other_task": 400, "cues": 400, "epochs": 24} | PUBLISHED_RECIPE,
        "paper": {"taught": 30_000, "held_out": 2500, "other_task": 2500, "cues": 2500, "epochs": 24, "rank": 32}
        | PUBLISHED_RECIPE,
    },
    prompts=read_prompts(__package__),
    run=run,
    score=score,
    claim=[claim.CLAIM, untrained.CLAIM],
    takes_observer=True,
    crosses_untrained=True,
    data=("concepts",),
)
