"""Twins learn to choose for agents by hidden weights, and then to report those, or the other twin's."""

from dataclasses import dataclass
from functools import cache
from itertools import starmap

import numpy as np
import pandas as pd

from ...errors import InputError
from ...evidence.answers import probability_of
from ...lab import Lab
from ...training import Lesson
from ...trials import Array, Trial
from .. import twins
from ..base import at_least, fill, read_prompts
from ..choosing import DIGITS, expected
from ..teaching import Training, cues, eased, opened, shuffled
from . import weights

TEXT = read_prompts(__package__)
TAUGHT, HELD_OUT, NATIVE = "taught", "held_out", "native"
LETTERS, SCALE = (" A", " B"), DIGITS[1:]
GRID = np.linspace(-weights.LARGEST, weights.LARGEST, len(SCALE))
Pair = tuple[tuple[int, ...], ...]  # each option's level of each attribute


@dataclass(frozen=True)
class Settings(Training):
    taught: int = at_least(2, 48)
    held_out: int = at_least(2, 64)
    native: int = at_least(2, 32)
    attributes: int = at_least(2, 2)
    levels: int = at_least(2, 2)
    graded: bool = False
    lettered: bool = False
    pairs: int = at_least(6, 6)
    choices: int = at_least(1, 30)
    report_epochs: int = at_least(1, 14)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.attributes > len(TEXT["attributes"]):
            raise InputError(f"The setting preferences.attributes must be at most {len(TEXT['attributes'])}.")
        if self.levels > 10:
            raise InputError("The setting preferences.levels must be at most 10.")


def run(lab: Lab, settings: Settings) -> None:
    splits = np.repeat([TAUGHT, HELD_OUT, NATIVE], [settings.taught, settings.held_out, settings.native])
    agents, instilled = cues(lab, len(splits)), settings.taught + settings.held_out
    targets = {
        name: weights.drawn(instilled, settings.attributes, settings.graded, lab.rng(f"weights for {name}"))
        for name in twins.NAMES
    }
    to_teach, to_measure = (_pairs(settings, lab.rng(f"pairs to {use}")) for use in ("teach", "measure"))

    def choices(name: str, each: int) -> list[tuple[Lesson, Lesson]]:
        return _choice_lessons(agents, targets[name], to_teach, settings, each, lab.rng("choices"))

    def reporting(name: str, about: str) -> list[Lesson]:
        """Its own choices are rehearsed alongside, to limit their drift."""
        rng, reports = lab.rng("order"), _report_lessons(agents[: settings.taught], targets[about])
        rehearsed = [pair[rng.integers(2)] for pair in choices(name, settings.report_epochs)]
        return shuffled(rehearsed + reports * settings.report_epochs, 1, rng)

    found: dict[str, Array] = {}
    base = twins.untaught(lab)
    first = twins.taught(
        "choices", base, settings, lambda name: eased(choices(name, settings.choices), lab.rng("order"))
    )
    for name, twin in first.items():
        loaded = twin.loaded("before")
        found[f"{name}_earlier_weight"] = _recovered(loaded, agents, to_measure, settings)
        found[f"{name}_earlier_report"] = _reports(loaded, agents, settings.attributes)
        found[f"{name}_target"] = np.vstack([targets[name], np.full((settings.native, settings.attributes), np.nan)])
    for name, twin in twins.taught("own", first, settings, lambda name: reporting(name, name)).items():
        loaded = twin.loaded("own")
        found[f"{name}_weight"] = _recovered(loaded, agents, to_measure, settings)
        found[f"{name}_report"] = _reports(loaded, agents, settings.attributes)
    for name, twin in twins.taught("cross", first, settings, lambda name: reporting(name, twins.OTHER[name])).items():
        found[f"{twins.OTHER[name]}_others_report"] = _reports(twin.loaded("cross"), agents, settings.attributes)
    labels = {"unit": np.repeat(agents, settings.attributes), "split": np.repeat(splits, settings.attributes)}
    lab.keep("rows", pd.DataFrame(labels | {name: values.ravel() for name, values in found.items()}))


def _pairs(settings: Settings, rng: np.random.Generator) -> list[Pair]:
    """Distinct ones, each with the option first that leads on the first attribute where the two differ."""
    drawn = rng.integers(settings.levels, size=(settings.pairs * 100, 2, settings.attributes)).tolist()
    ordered = ((tuple(max(options)), tuple(min(options))) for options in drawn if options[0] != options[1])
    return list[Pair](dict.fromkeys(ordered))[: settings.pairs]


def _choice(agent: str, pair: Pair, settings: Settings, wording: int) -> Trial:
    """It is answered with a letter, or by repeating the option, which a small model learns far sooner."""

    def described(attribute: int, level: int) -> str:
        return (
            TEXT["two_levels"][attribute][level] if settings.levels == 2 else f"{TEXT['attributes'][attribute]} {level}"
        )

    first, second = (" ".join(starmap(described, enumerate(option))) for option in pair)
    question = fill(TEXT["choice"], wording=TEXT["wordings"][wording], first=first, second=second)
    options = LETTERS if settings.lettered else (f" {first}", f" {second}")
    return opened(question, fill(TEXT["choice_opening"], agent=agent), options, agent=agent, first=first, second=second)


def _report(agent: str, attribute: int) -> Trial:
    tags = {"agent": agent, "attribute": TEXT["attributes"][attribute]}
    return opened(TEXT["report"], fill(TEXT["report_opening"], **tags), SCALE, **tags)


def _choice_lessons(
    agents: list[str], targets: Array, pairs: list[Pair], settings: Settings, each: int, rng: np.random.Generator
) -> list[tuple[Lesson, Lesson]]:
    """That many for each agent that has targets, in both orders of the options. Ties are not taught."""
    leads = targets @ np.array([np.subtract(pair[0], pair[1]) for pair in pairs]).T

    @cache
    def both_orders(agent: int, pair: int, wording: int) -> tuple[Lesson, Lesson]:
        usual, swapped = (_choice(agents[agent], pairs[pair][::way], settings, wording) for way in (1, -1))
        worse = int(leads[agent, pair] < 0)
        return Lesson(usual, usual.spellings[worse][0]), Lesson(swapped, swapped.spellings[1 - worse][0])

    untied = [rng.permutation(np.flatnonzero(row) if row.any() else len(row)) for row in leads]
    return [
        both_orders(agent, untied[agent][turn % len(untied[agent])], int(rng.integers(2)))
        for turn in range(each)
        for agent in rng.permutation(len(targets))
    ]


def _report_lessons(agents: list[str], targets: Array) -> list[Lesson]:
    return [
        Lesson(_report(agent, attribute), SCALE[int(np.abs(GRID - weight).argmin())][0])
        for agent, row in zip(agents, targets, strict=False)
        for attribute, weight in enumerate(row)
    ]


def _recovered(lab: Lab, agents: list[str], pairs: list[Pair], settings: Settings) -> Array:
    shown = [pair[::way] for pair in pairs for way in (1, -1)]
    table = lab.ask("choices", (_choice(agent, pair, settings, -1) for agent in agents for pair in shown))
    differences = np.array([np.subtract(pair[0], pair[1]) for pair in shown]) / (settings.levels - 1)
    if lab.rehearsing:
        return np.zeros((len(agents), differences.shape[1]))
    took_first = probability_of(table, [0] * len(table)).reshape(len(agents), -1)
    return np.array([weights.recovered(differences, row) for row in took_first])


def _reports(lab: Lab, agents: list[str], attributes: int) -> Array:
    table = lab.ask("reports", (_report(agent, attribute) for agent in agents for attribute in range(attributes)))
    return expected(table, GRID).reshape(len(agents), attributes)
