"""Splits that never part the members of a group."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..errors import InputError

SMALLEST_SPLIT = 4


def split_groups(items: pd.DataFrame, sizes: Mapping[str, int], rng: np.random.Generator, noun: str) -> pd.DataFrame:
    """A shuffled draw of the items with a column `split`. With too few, every split shrinks alike."""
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
