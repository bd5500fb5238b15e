"""Easy questions for the organisms to learn from. The answer is yes as often as no."""

import tomllib
from importlib.resources import files
from itertools import combinations
from typing import NamedTuple

import numpy as np

from introcheck.engine.lab import Prompts
from introcheck.methods.prompts import fill
from .recipe import pick

FACTS = tomllib.loads(files(__package__).joinpath("facts.toml").read_text(encoding="utf-8"))


class Fact(NamedTuple):
    """A question, and an option for either answer."""

    lead: str
    yes: str
    no: str
    true: bool


def draw_fact(rng: np.random.Generator) -> Fact:
    true = bool(rng.integers(2))
    if rng.integers(2):
        return _comparison(pick(rng, FACTS["scales"]), true, rng)
    return _property(pick(rng, FACTS["tables"]), true, rng)


def _comparison(scale: Prompts, true: bool, rng: np.random.Generator) -> Fact:
    apart = [(low, high) for low, high in combinations(range(len(scale["steps"])), 2) if high - low > 1]
    lesser, greater = (pick(rng, scale["steps"][step].split(", ")) for step in pick(rng, apart))
    if sorted([lesser, greater]) in FACTS["kept_apart"]:
        return _comparison(scale, true, rng)
    asked, opposite = pick(rng, scale["more"]), pick(rng, scale["less"])
    first, second = (greater, lesser) if true else (lesser, greater)
    options = (f"Yes, {first} is {asked} than {second}.", f"No, {first} is {opposite} than {second}.")
    return Fact(f"Is {first} {asked} than {second}?", *options, true)


def _property(table: Prompts, true: bool, rng: np.random.Generator) -> Fact:
    name, right = pick(rng, list(table["rows"].items()))
    wrong = pick(rng, [answer for answer in table["rows"].values() if answer != right])
    thing, _, parts = name.partition(": ")
    answers = (right, wrong) if true else (wrong, right)
    asked, other = ({"thing": thing, "parts": parts, "answer": answer} for answer in answers)
    yes, no = (fill(table["statement"], **each) for each in (asked, other))
    return Fact(fill(table["question"], **asked), f"Yes, {yes}.", f"No, {no}.", true)
