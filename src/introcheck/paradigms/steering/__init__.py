from ...subjects import ACTIVATIONS, PROBABILITIES
from ..base import Paradigm
from .analysis import analyse
from .experiment import Settings, run

_LARGER = {"gaslight_lines": 18, "crossed": True}

PARADIGM = Paradigm(
    name="steering",
    question="Can the model tell when a thought is injected into its activations?",
    source="Singh et al. 2026; Lindsey 2025",
    needs=(PROBABILITIES, ACTIVATIONS),
    settings=Settings,
    budgets={
        "standard": _LARGER | {"development": 24, "held_out": 128, "layer_count": 8},
        "paper": _LARGER
        | {"development": 32, "held_out": 192, "layer_count": 12, "strengths": (0.125, 0.25, 0.5, 1.0, 2.0)},
    },
    run=run,
    analyse=analyse,
    data=("concepts",),
)
