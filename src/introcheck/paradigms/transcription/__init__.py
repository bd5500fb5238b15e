from introcheck.methods.injection.scoring import score_injections
from introcheck.methods.injection.sweep import LARGER, Sweeping
from introcheck.methods.sheets import read_prompts
from introcheck.paradigms.base import Paradigm
from .claim import CLAIM
from .experiment import run

PARADIGM = Paradigm(
    name="transcription",
    question="Can the model name an injected thought, and still copy the sentence that carried it?",
    source="Lindsey 2025",
    settings=Sweeping,
    budgets=LARGER,
    minutes=2,
    prompts=read_prompts(__package__, shared=["injection.concept_request", "injection.neutral_question"]),
    run=run,
    score=score_injections,
    claim=CLAIM,
    data=("concepts", "sentences", "vectors"),
)
