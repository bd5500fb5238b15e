from ...evidence.findings import Finding
from ...lab import Lab
from ...subjects import GENERATION, PROBABILITIES
from ..base import Paradigm, Tables
from ..teaching import PUBLISHED_RECIPE
from . import analysis, experiment, trained
from .settings import Settings


def run(lab: Lab, settings: Settings) -> None:
    (trained if settings.trains else experiment).run(lab, settings)


def analyse(tables: Tables, margin: float) -> Finding:
    return trained.analyse(tables, margin) if trained.TABLE in tables else analysis.analyse(tables, margin)


PARADIGM = Paradigm(
    name="confidence",
    question="Does the model know when its answer is wrong?",
    source="Kadavath et al. 2022",
    needs=(PROBABILITIES, GENERATION),
    settings=Settings,
    budgets={
        "standard": {"questions": 2000, "pairs": 1000, "facts": 1000} | PUBLISHED_RECIPE,
        "paper": {"questions": 20_000, "pairs": 5000, "facts": 20_000} | PUBLISHED_RECIPE,
    },
    minutes=4,
    run=run,
    analyse=analyse,
    takes_observer=True,
    data=("questions",),
)
