from introcheck.core.subjects import PROBABILITIES, TRAINING
from introcheck.methods.fine_tuning.training import PUBLISHED_RECIPE
from introcheck.methods.prompts import read_prompts
from introcheck.paradigms.base import Paradigm
from .analysis import analyse
from .experiment import Settings, run
from .scoring import score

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
    prompts=read_prompts(__package__),
    run=run,
    score=score,
    analyse=analyse,
    takes_observer=True,
    data=("concepts",),
)
