"""What a paradigm is, and how its settings are read and checked."""

import math
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from importlib.resources import files
from string import Template
from typing import Any, get_args, get_origin, get_type_hints

import pandas as pd

from ..errors import InputError, checked_name, unknown
from ..evidence.findings import Finding
from ..lab import Lab
from ..subjects import ACTIVATIONS, GENERATION, PARTS, PROBABILITIES, TRAINING

BUDGETS = ("quick", "standard", "paper")
NEEDS = (PROBABILITIES, GENERATION, ACTIVATIONS, PARTS, TRAINING)
Tables = Mapping[str, pd.DataFrame]
_KINDS = {int: "a whole number", float: "a number", bool: "true or false", str: "text in quotes"}


@dataclass(frozen=True)
class NoSettings:
    pass


@dataclass(frozen=True, kw_only=True)
class Paradigm:
    """`settings` is a dataclass whose defaults are the quick budget. `budgets` holds the others' changes."""

    name: str
    question: str
    run: Callable[[Lab, Any], None]
    analyse: Callable[[Tables, float], Finding]
    source: str = ""
    needs: tuple[str, ...] = (PROBABILITIES, ACTIVATIONS)
    settings: type = NoSettings
    budgets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    data: tuple[str, ...] = ()
    takes_observer: bool = False
    minutes: int | None = None  # roughly, at quick, for a model of 135M on one core

    def __post_init__(self) -> None:
        checked_name("paradigm", self.name)
        for kind, given, known in (("need", self.needs, NEEDS), ("budget", self.budgets, BUDGETS)):
            for name in set(given) - set(known):
                raise unknown(kind, name, known)
        for name, kind in get_type_hints(self.settings).items():
            if (get_args(kind)[0] if get_origin(kind) is tuple else kind) not in _KINDS:
                raise InputError(f"The setting {name} must be an int, float, bool or str, or a tuple of one of them.")
        for budget in BUDGETS:
            fields(self.configure(budget, {}))

    def configure(self, budget: str, overrides: Mapping[str, Any]) -> Any:
        kinds = get_type_hints(self.settings)
        least = {setting.name: setting.metadata.get("least") for setting in fields(self.settings)}
        values = dict(self.budgets.get(budget, {}))
        for name, value in overrides.items():
            if name not in kinds:
                raise unknown(f"{self.name} setting", name, kinds)
            values[name] = _checked(f"{self.name}.{name}", value, kinds[name], least[name])
        return self.settings(**values)


def at_least(least: float, default: Any) -> Any:
    """A numeric setting, or a list of them, with a lower limit."""
    return field(default=default, metadata={"least": least})


def _checked(name: str, value: Any, kind: Any, least: float | None) -> Any:
    if get_origin(kind) is tuple:
        if not isinstance(value, list | tuple) or not value:
            raise InputError(f"The setting {name} must be a list in brackets, not empty. It is {value!r}.")
        return tuple(dict.fromkeys(_checked(name, item, get_args(kind)[0], least) for item in value))
    if kind is float and type(value) is int:
        value = float(value)
    if type(value) is not kind or (kind is float and not math.isfinite(value)):
        raise InputError(f"The setting {name} takes {_KINDS[kind]}, not {value!r}.")
    if least is not None and value < least:
        raise InputError(f"The setting {name} must be at least {least:g}, not {value!r}.")
    return value


def read_prompts(package: str | None) -> dict[str, Any]:
    return tomllib.loads(files(package or "").joinpath("prompts.toml").read_text(encoding="utf-8"))


def fill(template: str, **values: object) -> str:
    """The values are put in once and never read as a template themselves."""
    return Template(template).substitute(values)
