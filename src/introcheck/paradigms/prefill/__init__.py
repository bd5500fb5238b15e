from introcheck.methods.injection.scoring import score_injections
from introcheck.methods.injection.sweep import LARGER
from introcheck.methods.sheets import read_prompts
from introcheck.paradigms.base import Paradigm
from .claim import CLAIM
from .experiment import Settings, run

PARADIGM = Paradigm(
    name="prefill",
    question="Does the model own a word that was put in its mouth, if that concept was injected first?",
    source="Lindsey 2025",
    settings=Settings,
    budgets=LARGER,
    minutes=2,
    prompts=read_prompts(
        __package__,
        shared=["injection.concept_request", "injection.neutral_question", "injection.form", "injection.worked"],
    ),
    run=run,
    score=score_injections,
    claim=CLAIM,
    data=("concepts", "sentences", "vectors"),
)
