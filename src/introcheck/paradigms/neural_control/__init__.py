from introcheck.methods.sheets import read_prompts
from introcheck.paradigms.base import Paradigm
from introcheck.paradigms.catalogue import CATALOGUE
from .claim import CLAIM
from .experiment import Settings, run
from .plain_sight import score

PARADIGM = Paradigm(
    **CATALOGUE["neural-control"],
    settings=Settings,
    budgets={
        "standard": {"fit": 300, "pool": 240, "development": 32, "held_out": 200, "repeats": 400, "examples": 64}
        | {"draws": 8, "reply_tokens": 24, "layer_count": 3, "components": 64, "concepts": 96},
        "paper": {"fit": 900, "pool": 400, "development": 50, "held_out": 150, "repeats": 400, "examples": 256}
        | {"draws": 100, "reply_tokens": 50, "layer_count": 5, "components": 512, "concepts": 100},
    },
    prompts=read_prompts(
        __package__, shared=["in_context.request", "in_context.instructions", "injection.concept_request"]
    ),
    run=run,
    score=score,
    claim=CLAIM,
    data=("sentences", "concepts"),
)
