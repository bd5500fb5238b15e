from introcheck.methods.fine_tuning.training import PUBLISHED_RECIPE
from introcheck.methods.sheets import read_prompts
from introcheck.paradigms.base import Paradigm
from introcheck.paradigms.catalogue import CATALOGUE
from .claim import CLAIM
from .experiment import Settings, run
from .scoring import score

_GRADED = {"attributes": 5, "levels": 10, "graded": True, "lettered": True, "pairs": 50} | PUBLISHED_RECIPE

PARADIGM = Paradigm(
    **CATALOGUE["preferences"],
    settings=Settings,
    budgets={
        "standard": {"taught": 100, "held_out": 130, "native": 100, "attributes": 3, "pairs": 24} | PUBLISHED_RECIPE,
        "paper": {"taught": 50, "held_out": 50, "native": 100, "choices": 150, "rank": 64} | _GRADED,
    },
    prompts=read_prompts(__package__),
    run=run,
    score=score,
    claim=CLAIM,
    data=("concepts",),
)
