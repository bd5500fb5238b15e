"""Settings are frozen dataclasses, whose fields may have a lower limit."""

from dataclasses import field
from typing import Any


def at_least(least: float, default: Any) -> Any:
    """A numeric setting, or a list of them, with a lower limit."""
    return field(default=default, metadata={"least": least})
