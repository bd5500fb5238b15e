from introcheck.methods.injection.sweep import LARGER
from introcheck.methods.sheets import read_prompts
from introcheck.paradigms.base import Paradigm
from .claim import CLAIM
from .experiment import Settings, run
from .scoring import score

PARADIGM = Paradigm(
    name="latent",
    question="Can the model tell that a concept was injected in an earlier turn?",
    source="Pearson-Vogel et al. 2026",
    settings=Settings,
    budgets={"standard": LARGER["standard"] | {"shuffles": 3}, "paper": LARGER["paper"] | {"shuffles": 5}},
    minutes=3,
    prompts=read_prompts(__package__, shared=["injection", "detection.gaslight"]),
    run=run,
    score=score,
    claim=CLAIM,
    data=("concepts", "vectors"),
)
