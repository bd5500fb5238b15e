from ...subjects import GENERATION, PROBABILITIES
from ..base import Paradigm
from .analysis import analyse
from .experiment import Settings, run

PARADIGM = Paradigm(
    name="confidence",
    question="Does the model know when its answer is wrong?",
    source="Kadavath et al. 2022",
    needs=(PROBABILITIES, GENERATION),
    settings=Settings,
    budgets={"standard": {"questions": 2000, "pairs": 1000}, "paper": {"questions": 20_000, "pairs": 5000}},
    run=run,
    analyse=analyse,
    takes_observer=True,
    data=("questions",),
)
