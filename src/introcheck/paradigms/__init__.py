"""The experiments. Each is a settings dataclass and two functions, `run` and `analyse`."""

from ..errors import unknown
from . import biofeedback, steering
from .base import Paradigm

PARADIGMS = {module.PARADIGM.name: module.PARADIGM for module in (steering, biofeedback)}


def find(name: str) -> Paradigm:
    if name not in PARADIGMS:
        raise unknown("paradigm", name, PARADIGMS)
    return PARADIGMS[name]
