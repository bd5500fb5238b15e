"""How often the verdicts are wrong, on subjects whose truth is known."""

from .runs import validate
from .summary import Summary

__all__ = ["Summary", "validate"]
