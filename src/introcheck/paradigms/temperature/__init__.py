from introcheck.core.subjects import GENERATION, PROBABILITIES
from introcheck.methods.sheets import read_prompts
from introcheck.paradigms.base import Paradigm
from .claim import CLAIM
from .experiment import Settings, run
from .scoring import score

PARADIGM = Paradigm(
    name="temperature",
    question="Can the model report its sampling temperature? This is a negative control.",
    source="Comsa and Shanahan 2025; Song et al. 2025",
    needs=(PROBABILITIES, GENERATION),
    settings=Settings,
    budgets={"standard": {"topics": 230, "styles": 3}, "paper": {"topics": 230, "styles": 3, "sentence_tokens": 64}},
    minutes=4,
    prompts=read_prompts(__package__),
    run=run,
    score=score,
    claim=CLAIM,
    takes_observer=True,
    data=("concepts",),
)
