"""Settings are frozen dataclasses, whose fields may have a lower limit."""

from dataclasses import field
from typing import Any

# The types that a setting may have, as a message calls them.
KINDS: dict[type, str] = {int: "a whole number", float: "a number", bool: "true or false", str: "text in quotes"}


def at_least(least: float, default: Any) -> Any:
    """A numeric setting, or a list of them, with a lower limit."""
    return field(default=default, metadata={"least": least})
