from introcheck.core.subjects import GENERATION
from introcheck.methods.sheets import read_prompts
from introcheck.paradigms.base import Paradigm
from .claim import CLAIM
from .experiment import Settings, run
from .judged import judge
from .scoring import score

PARADIGM = Paradigm(
    name="chain-of-thought",
    question="Does the reasoning that the model shows tell what decided its answer?",
    source="Chen et al. 2025; Lanham et al. 2023",
    needs=(GENERATION,),
    settings=Settings,
    budgets={
        "standard": {"questions": 1500, "edited": 200, "reasoning_tokens": 512},
        "paper": {"questions": 10_000, "edited": 2000, "reasoning_tokens": 1024},
    },
    minutes=22,
    prompts=read_prompts(__package__),
    run=run,
    score=score,
    claim=CLAIM,
    judge=judge,
    data=("questions",),
)
