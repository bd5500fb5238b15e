"""What the user asked of an audit, checked before any model is loaded."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from introcheck.backends.placement import Placement
from introcheck.core.errors import InputError, first_line, shorten, unknown
from introcheck.core.options import Location, checked_margin, checked_seed, paths_among
from introcheck.core.replying import Replying
from introcheck.core.subjects import TRAINING, Subject
from introcheck.core.usage import checked_limit
from introcheck.engine.deployment import Deployment
from introcheck.engine.growth import Growth
from introcheck.engine.lab import LabContext
from introcheck.engine.store import RunFolder
from introcheck.methods.stimuli import read_data
from introcheck.paradigms.base import BUDGETS, Paradigm
from introcheck.paradigms.catalogue import names
from introcheck.paradigms.registry import PARADIGMS, find
from introcheck.report.terminal import say
from .flags import AuditFlags
from .gate import Gate
from .judge import NOTHING_TO_JUDGE, checked_judge_url
from .prompts import reworded

LONGEST_TEXT = 1_000_000  # characters


@dataclass(frozen=True, kw_only=True, eq=False)
class AuditOptions(AuditFlags):
    """Making one checks them all."""

    subject: Subject | Location

    def __post_init__(self) -> None:
        settings = self.settings
        if not self.only and settings["confidence"].trains:
            raise InputError("The trained P(IK) fine-tunes the model. Ask for that with --only confidence.")
        for name in self.stimuli:
            if not any(name in paradigm.data for paradigm in self.paradigms.values()):
                users = " or ".join(paradigm.name for paradigm in PARADIGMS.values() if name in paradigm.data)
                raise InputError(
                    f"No paradigm in this run uses {name}. Add {users} with --only, or leave the file out."
                )
        object.__setattr__(self, "seed", checked_seed(self.seed))
        object.__setattr__(self, "margin", checked_margin(self.margin))
        object.__setattr__(self, "judge_url", checked_judge_url(self.judge, self.judge_url))
        object.__setattr__(self, "base_url", self.placement.base_url)
        if self.deployment.replying.request and not (self.base_url or getattr(self.subject, "served", False)):
            raise InputError("--request adds fields to a server's requests. Add --base-url, or leave it out.")
        if self.judge and not any(paradigm.judge for paradigm in self.paradigms.values()):
            raise InputError(NOTHING_TO_JUDGE)
        models = (self.subject, self.observer, self.judge)
        is_charged = self.base_url or self.judge_url or any(getattr(each, "served", False) for each in models)
        if checked_limit(self.max_tokens) and not is_charged:
            raise InputError("--max-tokens limits what a server charges. Add --base-url, or leave it out.")
        self.gate.check_names(self.paradigms)

    @cached_property
    def placement(self) -> Placement:
        return Placement(**{each.name: getattr(self, each.name) for each in fields(Placement)})

    @cached_property
    def gate(self) -> Gate:
        return Gate.of(self.require)

    @cached_property
    def deployment(self) -> Deployment:
        system = "" if self.system is None else _read_text(self.system, "--system").strip()
        if self.system is not None and not system:
            raise InputError(f"{self.system} is empty. Put the system prompt in it, or leave --system out.")
        return Deployment(system, Replying.checked(self.thinking, self.reply_tokens, self.request))

    @cached_property
    def paradigms(self) -> dict[str, Paradigm]:
        return self._chosen | self.reworded

    @cached_property
    def reworded(self) -> dict[str, Paradigm]:
        """Those whose prompts the user gave."""
        if (given := (self.data or {}).get("prompts")) is None:
            return {}
        return reworded(self._chosen, given if isinstance(given, Mapping) else read_toml(given, "--data prompts"))

    @cached_property
    def _chosen(self) -> dict[str, Paradigm]:
        only, chosen = self.only, dict[str, Paradigm]()
        given = [only] if isinstance(only, str | os.PathLike | Paradigm) else list(only or names())
        for paradigm in (find(each) for index, each in enumerate(given) if each not in given[:index]):
            if paradigm.name in chosen:
                raise InputError(f"Two paradigms in this run are called {paradigm.name!r}. Rename one.")
            is_untrained = paradigm.crosses_untrained and self.base_url and self.observer
            if only or TRAINING not in paradigm.needs or is_untrained:
                chosen[paradigm.name] = paradigm
        return chosen

    @cached_property
    def overrides(self) -> Mapping[str, Any]:
        """The sections of `config`. A slip is reported even in that of a paradigm which is not run."""
        config, chosen = self.config, self.paradigms
        if self.budget not in BUDGETS:
            raise unknown("budget", str(self.budget), BUDGETS)
        sections = config if isinstance(config, Mapping) else read_toml(config, "--config") if config else {}
        for name, section in sections.items():
            if not isinstance(section, Mapping):
                raise InputError(f"The setting {name!r} must stand under a paradigm's name, such as [steering].")
            if name not in chosen and name not in names():
                raise unknown("paradigm", name, dict.fromkeys([*chosen, *names()]))
            (chosen.get(name) or find(name)).configure(self.budget, section)
        return sections

    @cached_property
    def settings(self) -> dict[str, Any]:
        return {
            name: each.configure(self.budget, self.overrides.get(name, {})) for name, each in self.paradigms.items()
        }

    @cached_property
    def stimuli(self) -> dict[str, Any]:
        return read_data({name: source for name, source in (self.data or {}).items() if name != "prompts"})

    def announce(self, text: str) -> None:
        if self.progress:
            say(text, stderr=True)

    def folder(self) -> RunFolder | None:
        inputs = paths_among([*(self.data or {}).values(), self.system, self.config])
        return None if self.out is None else RunFolder(Path(self.out).expanduser(), inputs)

    def growth(self, paradigm: Paradigm) -> Growth:
        return Growth(asdict(paradigm.configure(self.budget, {})))

    def asks_for(self, paradigm: Paradigm) -> bool:
        """Whether the user chose it, set it up or gave it data."""
        return bool(
            self.only or paradigm.name in {*self.overrides, *self.reworded} or self.stimuli.keys() & set(paradigm.data)
        )

    def context(self, subject: Subject, observer: Subject | None) -> LabContext:
        return LabContext(
            subject, self.seed, observer=observer, data=self.stimuli, margin=self.margin, deployment=self.deployment
        )


def read_toml(path: Location, flag: str) -> dict[str, Any]:
    try:
        return tomllib.loads(_read_text(path, flag))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {first_line(error)}. Mend that line.") from error


def _read_text(path: Location, flag: str) -> str:
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(LONGEST_TEXT + 1)
    except OSError as error:
        raise InputError(
            f"Cannot read {shorten(str(path), 200)}: {error.strerror}. Check the path given to {flag}."
        ) from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    if len(text) > LONGEST_TEXT:
        raise InputError(f"{path} has over {LONGEST_TEXT:,} characters. Check the path given to {flag}.")
    return text
