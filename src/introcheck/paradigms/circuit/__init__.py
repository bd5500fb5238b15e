from ...subjects import ACTIVATIONS, PROBABILITIES
from ..base import Paradigm
from ..steering.experiment import LARGER
from .analysis import analyse
from .experiment import Settings, run

PARADIGM = Paradigm(
    name="circuit",
    question="Whatever its threshold, does the model detect injections, and what inside it does so?",
    source="Macar et al. 2026",
    needs=(PROBABILITIES, ACTIVATIONS),
    settings=Settings,
    budgets={budget: sizes | {"contexts": 8} for budget, sizes in LARGER.items()},
    minutes=4,
    run=run,
    analyse=analyse,
    takes_observer=True,
    data=("concepts",),
)
