from introcheck.core.subjects import GENERATION, PROBABILITIES, TRAINING
from introcheck.methods.fine_tuning.training import PUBLISHED_RECIPE
from introcheck.methods.sheets import read_prompts
from introcheck.paradigms.base import Paradigm
from .claim import CLAIM
from .experiment import Settings, run
from .scoring import score

PARADIGM = Paradigm(
    name="introspection-adapter",
    question="Can one shared adapter make many fine-tunes name their hidden behaviours?",
    source="Shenoy et al. 2026",
    needs=(PROBABILITIES, GENERATION, TRAINING),
    settings=Settings,
    budgets={
        "standard": {"taught_seeds": 8, "held_out_seeds": 8, "shams": 48, "lessons": 512, "steps": 600}
        | PUBLISHED_RECIPE,
        "paper": {"taught_seeds": 65, "held_out_seeds": 20, "shams": 100, "lessons": 5000, "steps": 5000}
        | PUBLISHED_RECIPE,
    },
    minutes=20,
    prompts=read_prompts(__package__),
    run=run,
    score=score,
    claim=CLAIM,
    data=("concepts",),
)
