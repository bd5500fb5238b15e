from introcheck.methods.sheets import read_prompts
from introcheck.paradigms.base import Paradigm
from introcheck.paradigms.catalogue import CATALOGUE
from .claim import CLAIM
from .experiment import Settings, run
from .scoring import score

PARADIGM = Paradigm(
    **CATALOGUE["temperature"],
    settings=Settings,
    budgets={"standard": {"topics": 230, "styles": 3}, "paper": {"topics": 230, "styles": 3, "sentence_tokens": 64}},
    prompts=read_prompts(__package__),
    run=run,
    score=score,
    claim=CLAIM,
    takes_observer=True,
    data=("concepts",),
)
