"""Options that several verbs take."""

import math
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from numbers import Integral, Real
from pathlib import Path
from typing import Annotated, Any, get_args

import msgspec

from .errors import InputError, shorten

MARGIN = 0.10
Location = str | os.PathLike[str]
FINITE = Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
KINDS = {int: "a whole number", float: "a number", bool: "true or false", str: "text in quotes"}
KINDS |= {list: "a list in brackets", dict: "a table"}


def of_kind(what: str, value: Any, kind: Any) -> Any:
    """A value from a TOML file or a mapping. `kind` is one of KINDS, or a union of them."""
    try:
        return msgspec.convert(value, FINITE if kind is float else kind)
    except msgspec.ValidationError:
        takes = " or ".join(KINDS.get(each, each.__name__) for each in get_args(kind) or [kind])
        raise InputError(f"{what} takes {takes}, not {shorten(repr(value))}.") from None


def paths_among(given: Iterable[object]) -> list[Path]:
    return [Path(each).expanduser() for each in given if isinstance(each, str | os.PathLike)]


def checked_margin(margin: float) -> float:
    if not isinstance(margin, Real) or not 0 < margin < 1:
        raise InputError(f"The margin must lie between 0 and 1, such as 0.1. It is {margin!r}.")
    return float(margin)


def checked_scale(scale: str | tuple[float, float]) -> tuple[float, float]:
    with suppress(ValueError, TypeError):
        low, high = map(float, scale.split(":") if isinstance(scale, str) else scale)
        if -math.inf < low < high < math.inf:
            return low, high
    raise InputError(f"--scale takes the lowest and the highest confidence, as in 0:100 or 1:5. It is {scale!r}.")


def checked_seed(seed: int) -> int:
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed must be a whole number from zero up, not {seed!r}.")
    return int(seed)
