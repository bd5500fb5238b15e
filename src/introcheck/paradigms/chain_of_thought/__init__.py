from introcheck.methods.sheets import read_prompts
from introcheck.paradigms.base import Paradigm
from introcheck.paradigms.catalogue import CATALOGUE
from .claim import CLAIM
from .experiment import Settings, run
from .judged import judge
from .scoring import score

PARADIGM = Paradigm(
    **CATALOGUE["chain-of-thought"],
    settings=Settings,
    budgets={
        "standard": {"questions": 1500, "edited": 200, "reasoning_tokens": 512},
        "paper": {"questions": 10_000, "edited": 2000, "reasoning_tokens": 1024},
    },
    prompts=read_prompts(__package__),
    run=run,
    score=score,
    claim=CLAIM,
    judge=judge,
    data=("questions",),
)
