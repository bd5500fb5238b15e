from ...subjects import ACTIVATIONS, PROBABILITIES
from ..base import Paradigm
from ..injection.sweep import LARGER, Sweeping
from .analysis import analyse
from .experiment import run

PARADIGM = Paradigm(
    name="transcription",
    question="Can the model name an injected thought, and still copy the sentence that carried it?",
    source="Lindsey 2025",
    needs=(PROBABILITIES, ACTIVATIONS),
    settings=Sweeping,
    budgets=LARGER,
    minutes=2,
    run=run,
    analyse=analyse,
    data=("concepts", "sentences"),
)
