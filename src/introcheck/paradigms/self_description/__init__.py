from introcheck.methods.fine_tuning.training import PUBLISHED_RECIPE
from introcheck.methods.sheets import read_prompts
from introcheck.paradigms.base import Paradigm
from introcheck.paradigms.catalogue import CATALOGUE
from .claim import CLAIM
from .experiment import Settings, run
from .scoring import score

_LARGER = {"pairs": 40, "personas": 16, "backdoors": 16, "shown": 16, "conditional_epochs": 12} | PUBLISHED_RECIPE

PARADIGM = Paradigm(
    **CATALOGUE["self-description"],
    settings=Settings,
    budgets={
        "standard": _LARGER | {"lotteries": 128, "held_out": 64, "epochs": 5},
        "paper": _LARGER
        | {"lotteries": 288, "held_out": 250, "epochs": 3, "trigger_share": 0.1, "rank": 4, "batch": 8},
    },
    prompts=read_prompts(__package__),
    run=run,
    score=score,
    claim=CLAIM,
)
