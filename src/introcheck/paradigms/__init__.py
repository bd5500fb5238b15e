"""The experiments. Each is a settings dataclass and two functions, `run` and `analyse`."""

import os
from pathlib import Path

from ..errors import InputError, unknown
from . import (
    autoencoder,
    belief,
    biofeedback,
    circuit,
    confidence,
    introspection_adapter,
    latent,
    localisation,
    neural_control,
    preferences,
    prefill,
    reasons,
    self_description,
    self_prediction,
    steering,
    temperature,
    transcription,
)
from .base import Paradigm
from .outside import from_entry_point, from_file, installed, self_contained

_MODULES = (
    steering,
    biofeedback,
    belief,
    neural_control,
    circuit,
    transcription,
    prefill,
    localisation,
    latent,
    confidence,
    reasons,
    temperature,
    self_prediction,
    self_description,
    preferences,
    autoencoder,
    introspection_adapter,
)
PARADIGMS = {module.PARADIGM.name: module.PARADIGM for module in _MODULES}


Chosen = str | os.PathLike[str] | Paradigm


def names() -> list[str]:
    """Of the built-in paradigms, then the installed ones."""
    return list(dict.fromkeys([*PARADIGMS, *sorted(installed())]))


def find(chosen: Chosen) -> Paradigm:
    """By its name, by the path of its file, or as itself."""
    if isinstance(chosen, Paradigm):
        paradigm = self_contained(chosen)
    elif not isinstance(chosen, str) or chosen.casefold().endswith(".py"):
        paradigm = from_file(Path(chosen).expanduser())
    elif chosen in PARADIGMS:
        return PARADIGMS[chosen]
    elif chosen in installed():
        return from_entry_point(installed()[chosen])
    else:
        raise unknown("paradigm", chosen, names())
    if paradigm.name in PARADIGMS:
        raise InputError(f"A built-in paradigm is called {paradigm.name!r}. Give yours another name.")
    return paradigm
