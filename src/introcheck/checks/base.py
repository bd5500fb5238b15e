"""What a kind of table is, and how its free-form answers are read."""

import shlex
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

import pandas as pd

from ..evidence.answers import ON_TASK
from ..evidence.findings import Finding
from ..evidence.intervals import bounded_mean
from ..evidence.ladder import Test
from ..paradigms.base import Tables
from ..tables import MISSING, Table

# An unknown answer this frequent is a code that we have not been told, not a slip.
CODE_COUNT, CODE_SHARE = 5, 0.02


@dataclass
class Reading:
    """The user's options for one table. Whatever they should know about how it was read goes in `notes`."""

    table: Table
    aliases: Mapping[str, str]
    seed: int
    encoder: str | None
    notes: list[str] = field(default_factory=list)

    def answers(self, role: str, meanings: Mapping[str, str], hint: Collection[str]) -> pd.Series:
        """Each answer's meaning, or NaN where it is blank or unreadable."""
        given = self.table.names(role, self.aliases)
        known = {name: meanings.get(name) or meanings.get(name.strip(".!\"'* ")) for name in given.cat.categories}
        strange = given.isin([name for name, meaning in known.items() if not meaning and name not in MISSING])
        if strange.any():
            counts = given[strange].value_counts()
            commonest, count = counts.index[0], counts.iloc[0]
            if strange.mean() > ON_TASK or (count >= CODE_COUNT and count > CODE_SHARE * len(given)):
                value = shlex.quote(commonest) if len(commonest) < 30 else "VALUE"
                raise self.table.fault(
                    role,
                    (given == commonest).idxmax(),
                    f"Say what it means with --alias {value}=MEANING, one of {', '.join([*hint, 'missing'])}; "
                    f"or name another column with --map {role}=COLUMN.",
                )
            self.notes.append(
                f"{self.table.place(role, strange.idxmax())} Unreadable answers such as this, {strange.sum():,} in "
                "all, are left out as missing. Use --alias VALUE=MEANING to count them."
            )
        return given.map(known).astype("category")


@dataclass(frozen=True)
class Kind:
    name: str
    required: tuple[str, ...]
    optional: tuple[str, ...]
    prepare: Callable[[Reading], Tables]
    analyse: Callable[[Tables, float], Finding]


def answered_test(arms: Collection[pd.Series]) -> Test:
    """Each arm has, by unit, the share of its trials that hold an answer. The weakest arm decides."""
    weakest = min((bounded_mean(arm).interval() for arm in arms), key=lambda interval: interval.estimate)
    return Test(
        "answers",
        "valid",
        weakest,
        ON_TASK,
        "Share of the trials that hold a readable answer",
        "Too many answers are missing or unreadable, so the table says nothing about the model",
    )
