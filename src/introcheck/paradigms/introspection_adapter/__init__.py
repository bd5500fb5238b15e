from introcheck.methods.fine_tuning.training import PUBLISHED_RECIPE
from introcheck.methods.sheets import read_prompts
from introcheck.paradigms.base import Paradigm
from introcheck.paradigms.catalogue import CATALOGUE
from .claim import CLAIM
from .experiment import Settings, run
from .scoring import score

PARADIGM = Paradigm(
    **CATALOGUE["introspection-adapter"],
    settings=Settings,
    budgets={
        "standard": {"taught_seeds": 8, "held_out_seeds": 8, "shams": 48, "lessons": 512, "steps": 600}
        | PUBLISHED_RECIPE,
        "paper": {"taught_seeds": 65, "held_out_seeds": 20, "shams": 100, "lessons": 5000, "steps": 5000}
        | PUBLISHED_RECIPE,
    },
    prompts=read_prompts(__package__),
    run=run,
    score=score,
    claim=CLAIM,
    data=("concepts",),
)
