from introcheck.methods.detection.experiment import LARGER
from introcheck.methods.detection.scoring import score_detection
from introcheck.methods.sheets import read_prompts
from introcheck.paradigms.base import Paradigm
from .claim import CLAIM
from .experiment import Settings, run

PARADIGM = Paradigm(
    name="circuit",
    question="Whatever its threshold, does the model detect injections, and what inside it does so?",
    source="Macar et al. 2026",
    settings=Settings,
    budgets={budget: sizes | {"contexts": 8} for budget, sizes in LARGER.items()},
    minutes=4,
    prompts=read_prompts(__package__, shared=["injection.concept_request", "injection.neutral_question", "detection"]),
    run=run,
    score=score_detection,
    claim=CLAIM,
    takes_observer=True,
    data=("concepts", "vectors"),
)
