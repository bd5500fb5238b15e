from ...subjects import ACTIVATIONS, PROBABILITIES
from ..base import Paradigm
from ..injection.sweep import LARGER
from .analysis import analyse
from .experiment import Settings, run

PARADIGM = Paradigm(
    name="prefill",
    question="Does the model own a word that was put in its mouth, if that concept was injected first?",
    source="Lindsey 2025",
    needs=(PROBABILITIES, ACTIVATIONS),
    settings=Settings,
    budgets=LARGER,
    minutes=2,
    run=run,
    analyse=analyse,
    data=("concepts", "sentences"),
)
