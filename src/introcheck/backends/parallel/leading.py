"""The first rank does all the work, and writes the folder. The others only repeat its calls on the model.

So no decision, such as which trials are stored already, can differ between ranks.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from introcheck.core.errors import Halt, InputError, first_line
from introcheck.core.subjects import Subject

Value = TypeVar("Value")
CALL, END = "call", "end"


@dataclass
class _State:
    is_leading: bool = False
    is_broken: bool = False  # a rank may be waiting inside the model, and could take no message
    subjects: dict[int, Subject] = field(default_factory=dict)


_state = _State()


def under_torchrun() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ and int(os.environ.get("WORLD_SIZE", "1")) > 1


def is_leading() -> bool:
    return _state.is_leading


def together(work: Callable[[], Value]) -> Value:
    """Every rank calls this. Only the first does the work, and all get its value or its error."""
    from introcheck.backends.hf import ranks

    if not ranks.is_first():
        return _follow()
    ending: tuple[Value | None, Exception | None] = (None, Halt("The first rank was interrupted."))
    _state.is_leading = True
    try:
        value = work()
        ending = (value, None)
        return value
    except Exception as error:
        ending = (None, error)
        raise
    finally:
        _state.is_leading = False
        if not _state.is_broken:
            ranks.told((END, *ending))


def on_all_ranks(function: Callable[..., Value], *arguments: Any) -> Value:
    """`function` takes the rank's own subjects, by number, before these arguments."""
    from introcheck.backends.hf import ranks

    if _state.is_broken:
        raise Halt("The ranks are out of step after that failure. Give the same command again, which resumes.")
    try:
        _state.is_broken = True
        ranks.told((CALL, function, arguments))
        value = function(_state.subjects, *arguments)
    except InputError:  # every rank finds that at the same point
        _state.is_broken = False
        raise
    except Exception as error:
        raise Halt(
            f"The ranks failed: {first_line(error)}. Finished trials are kept, and the command resumes."
        ) from error
    _state.is_broken = False
    return value


def _follow() -> Any:
    from introcheck.backends.hf import ranks

    while (message := ranks.told())[0] == CALL:
        with suppress(InputError):
            message[1](_state.subjects, *message[2])
    _, value, error = message
    if error:
        raise error
    return value
