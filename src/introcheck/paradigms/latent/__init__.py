from ...subjects import ACTIVATIONS, PROBABILITIES
from ..base import Paradigm
from ..injection.sweep import LARGER
from .analysis import analyse
from .experiment import Settings, run

PARADIGM = Paradigm(
    name="latent",
    question="Can the model tell that a concept was injected in an earlier turn?",
    source="Pearson-Vogel et al. 2026",
    needs=(PROBABILITIES, ACTIVATIONS),
    settings=Settings,
    budgets={"standard": LARGER["standard"] | {"shuffles": 3}, "paper": LARGER["paper"] | {"shuffles": 5}},
    minutes=3,
    run=run,
    analyse=analyse,
    data=("concepts",),
)
