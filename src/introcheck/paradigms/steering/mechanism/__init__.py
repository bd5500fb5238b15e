"""The mechanism rung: the state without its report, and the report without the state."""

from .analysis import analyse
from .search import Sizes, run

__all__ = ["Sizes", "analyse", "run"]
