"""What the user asked of an audit, checked before any model is loaded."""

import os
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

import pandas as pd

from .errors import InputError, first_line, unknown
from .evidence.ladder import checked_margin
from .paradigms import PARADIGMS, Chosen, find, names
from .paradigms.base import BUDGETS, Paradigm
from .paradigms.stimuli import read_stimuli
from .subjects import TRAINING
from .tables import Source

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class Request:
    paradigms: list[Paradigm]
    settings: Mapping[str, Any]
    budget: str
    seed: int
    margin: float
    data: Mapping[str, pd.DataFrame]
    sources: Mapping[str, str]  # of the data, for the record
    named: frozenset[str]  # the paradigms that the user chose, set up or gave data to


def make_request(
    only: Iterable[Chosen] | Chosen | None,
    budget: str,
    seed: int,
    margin: float,
    config: Location | Mapping[str, Any] | None,
    data: Mapping[str, Source] | None,
) -> Request:
    paradigms = _chosen(only)
    by_name = {paradigm.name: paradigm for paradigm in paradigms}
    if budget not in BUDGETS:
        raise unknown("budget", str(budget), BUDGETS)
    overrides = config if isinstance(config, Mapping) else _read_config(config) if config else {}
    for name, section in overrides.items():
        if not isinstance(section, Mapping):
            raise InputError(f"The setting {name!r} must stand under a paradigm's name, such as [steering].")
        if name not in by_name and name not in names():
            raise unknown("paradigm", name, [*by_name, *(each for each in names() if each not in by_name)])
        (by_name.get(name) or find(name)).configure(budget, section)  # a slip is reported even if it is not run
    settings = {p.name: p.configure(budget, overrides.get(p.name, {})) for p in paradigms}
    if not only and settings["confidence"].trains:
        raise InputError("The trained P(IK) fine-tunes the model. Ask for that with --only confidence.")
    stimuli = {name: read_stimuli(name, source) for name, source in (data or {}).items()}
    for name in stimuli:
        if not any(name in paradigm.data for paradigm in paradigms):
            users = " or ".join(paradigm.name for paradigm in PARADIGMS.values() if name in paradigm.data)
            raise InputError(f"No paradigm in this run uses {name}. Add {users} with --only, or leave the file out.")
    sources = {name: "a DataFrame" if isinstance(s, pd.DataFrame) else os.fspath(s) for name, s in (data or {}).items()}
    named = frozenset(p.name for p in paradigms if only or p.name in overrides or stimuli.keys() & set(p.data))
    return Request(paradigms, settings, budget, checked_seed(seed), checked_margin(margin), stimuli, sources, named)


def _chosen(only: Iterable[Chosen] | Chosen | None) -> list[Paradigm]:
    given = [only] if isinstance(only, str | os.PathLike | Paradigm) else list(only or names())
    paradigms = [find(each) for index, each in enumerate(given) if each not in given[:index]]
    paradigms = [paradigm for paradigm in paradigms if only or TRAINING not in paradigm.needs]
    for name, count in Counter(paradigm.name for paradigm in paradigms).items():
        if count > 1:
            raise InputError(f"Two paradigms in this run are called {name!r}. Rename one.")
    return paradigms


def checked_seed(seed: int) -> int:
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed must be a whole number from zero up, not {seed!r}.")
    return int(seed)


def _read_config(path: Location) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).expanduser().read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path given to --config.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {first_line(error)}. Mend that line.") from error
