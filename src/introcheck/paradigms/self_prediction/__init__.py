from ...subjects import PROBABILITIES, TRAINING
from ..base import Paradigm
from ..teaching import PUBLISHED_RECIPE
from .analysis import analyse
from .experiment import Settings, run

PARADIGM = Paradigm(
    name="self-prediction",
    question="Does the model predict its own answers better than a twin that was trained on them?",
    source="Binder et al. 2025",
    needs=(PROBABILITIES, TRAINING),
    settings=Settings,
    budgets={
        "standard": {"taught": 1000, "held_out": 400, "other_task": 400, "epochs": 24} | PUBLISHED_RECIPE,
        "paper": {"taught": 30_000, "held_out": 2500, "other_task": 2500, "epochs": 24, "rank": 32} | PUBLISHED_RECIPE,
    },
    minutes=18,
    run=run,
    analyse=analyse,
    takes_observer=True,
    data=("concepts",),
)
