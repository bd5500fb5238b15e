"""The ways in which a command ends badly. Each message is one line that holds the remedy."""

import re
import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

STOPS = (KeyboardInterrupt, SystemExit)


class InputError(ValueError):
    """What the user gave cannot be used. The command exits with 2."""

    outcome: Any = None  # of an audit in which other paradigms did finish


class TooLong(InputError):
    """A trial does not fit the model's context window."""


class CannotJudge(InputError):
    """The subject turned out to lack something that a paradigm needs, so that paradigm is skipped."""


class OnlyThinks(InputError):
    """The subject's replies end before their answers, as they would in any other paradigm."""


class RunError(RuntimeError):
    """The run could not go on. Finished trials are kept, and the command exits with 1."""

    outcome: Any = None


class NotMet(RunError):
    """The findings fall short of `--require`. The command exits with 3."""


class Halt(RunError):
    """No other paradigm could go on either."""


def as_ours(error: BaseException, paradigm: str) -> InputError | RunError:
    """A fault that nobody foresaw is still one line, with the original as its cause.

    That holds for a panic of a library written in Rust, which is no Exception. A request to stop is raised again.
    """
    if isinstance(error, STOPS):
        raise error
    for each in (error, error.__cause__):  # their frames may hold the very tensors that filled the memory
        traceback.clear_frames(each.__traceback__ if each else None)
    if isinstance(error, InputError | RunError):
        return error
    ours = RunError(f"In {paradigm}: {type(error).__name__}: {first_line(error)}. Leave it out, and report this.")
    ours.__cause__ = error
    return ours


def unknown(kind: str, given: str, known: Iterable[str]) -> InputError:
    names = list(known)
    close = get_close_matches(given.casefold(), names, n=1)
    hint = f"Did you mean {close[0]!r}? " if close else ""
    return InputError(f"Unknown {kind} {given!r}. {hint}Choose from: {', '.join(names)}.")


def checked_name(kind: str, name: str) -> str:
    """One that is safe as part of a file's name."""
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w .-]{0,60}", name):
        raise InputError(f"A {kind} cannot be called {name!r}. Use up to 60 letters, digits and hyphens.")
    return name


def first_line(error: BaseException) -> str:
    """Another library's complaint, cut to fit inside one of our lines."""
    lines = str(error).strip().splitlines()
    return shorten(lines[0].rstrip(". :"), 200) if lines else type(error).__name__


def shorten(text: str, limit: int = 60) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def printable(text: str) -> str:
    """On one line, and with no character that a terminal would obey."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
