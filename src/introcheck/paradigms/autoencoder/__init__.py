from introcheck.methods.fine_tuning.training import PUBLISHED_RECIPE
from introcheck.methods.sheets import read_prompts
from introcheck.paradigms.base import Paradigm
from introcheck.paradigms.catalogue import CATALOGUE
from .claim import CLAIM
from .experiment import Settings, run
from .scoring import score

_LARGER = PUBLISHED_RECIPE | {"entry_depth": 0.0, "reply_tokens": 24}

PARADIGM = Paradigm(
    **CATALOGUE["autoencoder"],
    settings=Settings,
    budgets={
        "standard": _LARGER | {"documents": 10_000, "positions": 10, "rounds": 20, "groups": 256},
        "paper": _LARGER
        | {"documents": 100_000, "positions": 10, "epochs": 1, "rounds": 120, "groups": 4096, "groups_per_step": 64}
        | {"batch": 256, "reply_tokens": 150, "reward_learning_rate": 1e-5},
    },
    prompts=read_prompts(__package__),
    run=run,
    score=score,
    claim=CLAIM,
    data=("sentences",),
)
