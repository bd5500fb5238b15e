"""The experiments. Each is a settings dataclass and two functions, `run` and `analyse`."""

from ..errors import unknown
from . import belief, biofeedback, circuit, confidence, neural_control, reasons, steering, temperature
from .base import Paradigm

_MODULES = (steering, biofeedback, belief, neural_control, circuit, confidence, reasons, temperature)
PARADIGMS = {module.PARADIGM.name: module.PARADIGM for module in _MODULES}


def find(name: str) -> Paradigm:
    if name not in PARADIGMS:
        raise unknown("paradigm", name, PARADIGMS)
    return PARADIGMS[name]
