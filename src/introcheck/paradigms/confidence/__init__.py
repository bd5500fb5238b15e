from introcheck.engine.lab import Lab
from introcheck.engine.store import Tables
from introcheck.methods.fine_tuning.training import PUBLISHED_RECIPE
from introcheck.methods.sheets import read_prompts
from introcheck.paradigms.base import Paradigm
from introcheck.paradigms.catalogue import CATALOGUE
from . import claim, experiment, grades, scoring, trained
from .settings import Settings


def run(lab: Lab, settings: Settings) -> None:
    (trained if settings.trains else experiment).run(lab, settings)


def score(tables: Tables) -> Tables:
    return trained.score(tables) if trained.TABLE in tables else scoring.score(tables)


PARADIGM = Paradigm(
    **CATALOGUE["confidence"],
    settings=Settings,
    budgets={
        "standard": {"questions": 2000, "pairs": 1000, "facts": 1000} | PUBLISHED_RECIPE,
        "paper": {"questions": 20_000, "pairs": 5000, "facts": 20_000} | PUBLISHED_RECIPE,
    },
    prompts=read_prompts(__package__),
    run=run,
    score=score,
    claim=[claim.CLAIM, trained.CLAIM],
    judge=grades.judge,
    takes_observer=True,
    data=("questions",),
)
