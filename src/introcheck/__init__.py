"""Do a language model's reports about itself deserve belief?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .auditing import audit
    from .checking import check
    from .errors import InputError, RunError
    from .evidence.exhibits import Curves
    from .evidence.findings import Finding
    from .evidence.intervals import mean_interval
    from .evidence.ladder import Test
    from .models.loading import load
    from .paradigms.base import Paradigm
    from .trials import Add, Capture, Replace, Trial

__all__ = [
    "Add",
    "Capture",
    "Curves",
    "Finding",
    "InputError",
    "Paradigm",
    "Replace",
    "RunError",
    "Test",
    "Trial",
    "audit",
    "check",
    "load",
    "mean_interval",
]

# Imported on first use, so that the command starts at once and only `load` brings in torch.
_HOMES = {
    "audit": "auditing",
    "check": "checking",
    "load": "models.loading",
    "Curves": "evidence.exhibits",
    "Finding": "evidence.findings",
    "Paradigm": "paradigms.base",
    "Test": "evidence.ladder",
    "mean_interval": "evidence.intervals",
    **dict.fromkeys(["InputError", "RunError"], "errors"),
    **dict.fromkeys(["Add", "Capture", "Replace", "Trial"], "trials"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return list(__all__)
