from ...subjects import ACTIVATIONS, PROBABILITIES
from ..base import Paradigm
from .rungs import Settings, analyse, run

LARGER = {
    "standard": {"development": 24, "held_out": 128, "layer_count": 8, "gaslight_lines": 18, "crossed": True},
    "paper": {"development": 32, "held_out": 192, "layer_count": 12, "gaslight_lines": 18, "crossed": True}
    | {"strengths": (0.125, 0.25, 0.5, 1.0, 2.0)},
}

PARADIGM = Paradigm(
    name="steering",
    question="Can the model tell when a thought is injected into its activations?",
    source="Singh et al. 2026; Lindsey 2025",
    needs=(PROBABILITIES, ACTIVATIONS),
    settings=Settings,
    budgets={
        "standard": LARGER["standard"] | {"higher_concepts": 64, "candidates": 48, "largest_set": 32},
        "paper": LARGER["paper"] | {"higher_concepts": 128, "candidates": 96, "largest_set": 64},
    },
    run=run,
    analyse=analyse,
    data=("concepts",),
)
