"""Choose on development units, and judge on held-out ones: the splits, and the choice."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from introcheck.core.errors import InputError
from introcheck.core.options import MARGIN

SMALLEST_SPLIT = 4


def choose(
    effects: pd.Series,
    *,
    valid: pd.Series | None = None,
    missing: float = -1.0,
    fallback: pd.Series | None = None,
    near_best: float = 0.0,
    prefer: Callable[[Any], Any] = lambda _: 0,
) -> Any:
    """The label of the candidate whose effect on development units is largest.

    Only `valid` candidates count, unless none is. An effect that could not be measured counts as `missing`. If no
    effect exceeds the usual margin, those in `fallback` decide. Of the candidates within the share `near_best` of the
    best, the one that is least by `prefer` wins.
    """
    if valid is not None and valid.any():
        effects = effects[valid]
    if fallback is not None and not effects.max() > MARGIN:
        effects = fallback[effects.index]
    effects = effects.fillna(missing)
    tolerance = near_best * abs(effects.max()) if near_best else 0.0
    return min(effects.index[effects >= effects.max() - tolerance], key=lambda label: (prefer(label), -effects[label]))


def split_names(
    names: Sequence[str], development: int, held_out: int, rng: np.random.Generator
) -> tuple[list[str], list[str]]:
    """With fewer names than asked for, both sets shrink."""
    shuffled = [names[index] for index in rng.permutation(len(names))]
    cut = min(development, max(len(names) * development // (development + held_out), 2))
    return shuffled[:cut], shuffled[cut : cut + held_out]


def split_groups(items: pd.DataFrame, sizes: Mapping[str, int], rng: np.random.Generator, noun: str) -> pd.DataFrame:
    """A shuffled draw of the items with a column `split`, which never parts a group.

    With too few, every split shrinks alike.
    """
    share = min(len(items) / sum(sizes.values()), 1)
    wanted = {name: max(int(size * share), SMALLEST_SPLIT) for name, size in sizes.items()}
    members = list(items.groupby("group", sort=False).indices.values())
    drawn: dict[str, list[int]] = {name: [] for name in sizes}
    largest = max(min(wanted.values()) // 2, 3)  # so that no one group fills a split
    for group in rng.permutation(len(members)):
        name = min(drawn, key=lambda name: len(drawn[name]) / wanted[name])
        room = wanted[name] - len(drawn[name])
        if not room:
            break
        drawn[name] += rng.permutation(members[group])[: min(room, largest)].tolist()
    if any(len(rows) < SMALLEST_SPLIT - 1 for rows in drawn.values()):
        raise InputError(
            f"{len(items)} {noun} in {len(members)} independent groups are too few to split into "
            f"{', '.join(sizes)}. Give more: this budget can use {sum(sizes.values())}."
        )
    parts = [items.iloc[rng.permutation(rows)].assign(split=name) for name, rows in drawn.items()]
    return pd.concat(parts, ignore_index=True)


def choosing_half(units: pd.Series, seed: int) -> pd.Series:
    names, unit = np.unique(units, return_inverse=True)
    return pd.Series(np.random.default_rng([seed, 1]).permutation(len(names))[unit] % 2 == 0, units.index)
