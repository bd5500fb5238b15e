"""Self-prediction with no training: each of two models predicts its own answers and the other's, from the same text."""

from .claim import CLAIM
from .experiment import CUES, run
from .scoring import score

__all__ = ["CLAIM", "CUES", "run", "score"]
