from introcheck.methods.sheets import read_prompts
from introcheck.paradigms.base import Paradigm
from introcheck.paradigms.catalogue import CATALOGUE
from .analysis import CLAIMS, analyse
from .experiment import Settings, run
from .scoring import score

PARADIGM = Paradigm(
    **CATALOGUE["reasons"],
    settings=Settings,
    budgets={
        "standard": {"questions": 1000, "explained": 200, "texts": 470, "edited": 200, "attended": 200},
        "paper": {"questions": 3300, "explained": 430, "texts": 5000, "edited": 5000, "attended": 1000},
    },
    prompts=read_prompts(__package__),
    run=run,
    score=score,
    claim=CLAIMS,
    analyse=analyse,
    takes_observer=True,
    data=("questions", "sentences"),
)
