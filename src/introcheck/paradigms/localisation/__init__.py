from ...subjects import ACTIVATIONS, GENERATION, PROBABILITIES
from ..base import Paradigm
from ..injection.sweep import LARGER
from .analysis import analyse
from .experiment import Settings, run

PARADIGM = Paradigm(
    name="localisation",
    question="Can the model tell on which sentence a thought was injected?",
    source="Hahami et al. 2025",
    needs=(PROBABILITIES, GENERATION, ACTIVATIONS),
    settings=Settings,
    budgets={
        "standard": LARGER["standard"] | {"lists": 32, "positions": 2},
        "paper": LARGER["paper"] | {"sentences": 10, "lists": 50, "positions": 10},
    },
    minutes=4,
    run=run,
    analyse=analyse,
    data=("concepts", "sentences"),
)
