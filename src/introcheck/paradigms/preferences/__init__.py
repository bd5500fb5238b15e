from ...subjects import PROBABILITIES, TRAINING
from ..base import Paradigm
from ..teaching import PUBLISHED_RECIPE
from .analysis import analyse
from .experiment import Settings, run

_GRADED = {"attributes": 5, "levels": 10, "graded": True, "lettered": True, "pairs": 50} | PUBLISHED_RECIPE

PARADIGM = Paradigm(
    name="preferences",
    question="Can the model report the weights behind its choices?",
    source="Plunkett et al. 2025",
    needs=(PROBABILITIES, TRAINING),
    settings=Settings,
    budgets={
        "standard": {"taught": 100, "held_out": 130, "native": 100, "attributes": 3, "pairs": 24} | PUBLISHED_RECIPE,
        "paper": {"taught": 50, "held_out": 50, "native": 100, "choices": 150, "rank": 64} | _GRADED,
    },
    minutes=23,
    run=run,
    analyse=analyse,
    data=("concepts",),
)
