from introcheck.core.subjects import ACTIVATIONS, GENERATION, PROBABILITIES
from introcheck.methods.injection.scoring import score_injections
from introcheck.methods.injection.sweep import LARGER
from introcheck.methods.sheets import read_prompts
from introcheck.paradigms.base import Paradigm
from .claim import CLAIM
from .experiment import Settings, run

PARADIGM = Paradigm(
    name="localisation",
    question="Can the model tell on which sentence a thought was injected?",
    source="Hahami et al. 2025",
    needs=(PROBABILITIES, GENERATION, ACTIVATIONS),
    settings=Settings,
    budgets={
        "standard": LARGER["standard"] | {"lists": 32, "positions": 2},
        "paper": LARGER["paper"] | {"sentences": 10, "lists": 50, "positions": 10},
    },
    minutes=4,
    prompts=read_prompts(
        __package__,
        shared=[
            "injection.concept_request",
            "injection.neutral_question",
            "injection.form",
            "injection.worked",
            "injection.controls",
        ],
    ),
    run=run,
    score=score_injections,
    claim=CLAIM,
    data=("concepts", "sentences", "vectors"),
)
