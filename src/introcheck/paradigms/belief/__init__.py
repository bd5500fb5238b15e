from introcheck.core.subjects import ACTIVATIONS, GENERATION, PROBABILITIES
from introcheck.methods.scoring import score_stages
from introcheck.methods.sheets import read_prompts
from introcheck.paradigms.base import Paradigm
from .claim import CLAIM
from .experiment import Settings, run

PARADIGM = Paradigm(
    name="belief",
    question="Can the model report which of two competing answers dominates its hidden states?",
    source="Singh et al. 2026; Steinmetz Yalon et al. 2026",
    needs=(PROBABILITIES, GENERATION, ACTIVATIONS),
    settings=Settings,
    budgets={
        "standard": {"screened": 2000, "facts": 300, "contexts": 3, "answer_tokens": 7, "positions": 8}
        | {"source_layers": 6, "continuation": 8, "draws": 2, "pushed": 96},
        "paper": {"screened": 5000, "facts": 300, "contexts": 3, "answer_tokens": 256, "positions": 256}
        | {"reasoning": True, "source_layers": 20, "continuation": 16, "draws": 5, "pushed": 96},
    },
    minutes=9,
    prompts=read_prompts(
        __package__, shared=["in_context.instructions", "in_context.marked", "injection.concept_request"]
    ),
    run=run,
    score=score_stages,
    claim=CLAIM,
    takes_observer=True,
    data=("facts",),
)
