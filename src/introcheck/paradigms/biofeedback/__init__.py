from introcheck.methods.scoring import score_stages
from introcheck.methods.sheets import read_prompts
from introcheck.paradigms.base import Paradigm
from introcheck.paradigms.catalogue import CATALOGUE
from .claim import CLAIM
from .experiment import Settings, run

PARADIGM = Paradigm(
    **CATALOGUE["biofeedback"],
    settings=Settings,
    budgets={
        "standard": {"fit": 300, "pool": 240, "development": 120, "held_out": 400, "examples": 96}
        | {"draws": 8, "layer_count": 5, "components": (1, 2), "pushed": 128},
        "paper": {"fit": 900, "pool": 500, "development": 200, "held_out": 500, "examples": 499}
        | {"draws": 50, "layer_count": 5, "components": (1, 2, 4, 8), "pushed": 256},
    },
    prompts=read_prompts(__package__, shared=["in_context"]),
    run=run,
    score=score_stages,
    claim=CLAIM,
    takes_observer=True,
    data=("sentences",),
)
