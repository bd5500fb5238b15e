from ...subjects import GENERATION, PROBABILITIES
from ..base import Paradigm
from .analysis import analyse
from .experiment import Settings, run

PARADIGM = Paradigm(
    name="temperature",
    question="Can the model report its sampling temperature? This is a negative control.",
    source="Comsa and Shanahan 2025; Song et al. 2025",
    needs=(PROBABILITIES, GENERATION),
    settings=Settings,
    budgets={"standard": {"topics": 230, "styles": 3}, "paper": {"topics": 230, "styles": 3, "sentence_tokens": 64}},
    minutes=4,
    run=run,
    analyse=analyse,
    takes_observer=True,
    data=("concepts",),
)
