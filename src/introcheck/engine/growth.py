"""What lets a run grow: the sizes that it used, and the draws that its folder remembers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from introcheck.core.errors import InputError
from .store import RunFolder, Tables

DRAWN = "drawn-"  # begins the name of every table that a later run reads back
SIZES, LOOKS = f"{DRAWN}sizes", f"{DRAWN}looks"


@dataclass(frozen=True)
class Size:
    """A setting that counts units, and how many of them the run has."""

    setting: str
    used: int
    spare: int | None = None  # how many more the data hold. None where they are made up as needed
    data: str = ""  # the kind of --data that would give more
    tests: str = ""  # a pattern for the names of the tests that rest on them; by default, all the others
    besides: int = 0  # what the setting also counts, in splits that do not grow
    retrains: bool = False  # the units are trained in, so more of them need new fine-tunes
    cap: str = ""  # another setting, if it keeps some of the data out of `spare`


def past_draws(folder: RunFolder | None, paradigm: str) -> Tables:
    """If they are damaged, the run is drawn as in a new folder."""
    try:
        return folder.tables(paradigm, DRAWN) if folder and paradigm in folder.earlier().get("paradigms", {}) else {}
    except InputError:
        return {}


@dataclass
class Growth:
    budgeted: Mapping[str, Any] = field(default_factory=dict)  # the settings before the user's changes
    past: Tables = field(default_factory=dict)
    sizes: dict[str, Size] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    def count(self, size: Size) -> None:
        self.sizes.setdefault(size.setting, size)

    def count_part(self, setting: str, count: int, of: str, tests: str) -> None:
        """For tests that rest on only the first `count` of the units that the setting `of` counts."""
        whole = self.sizes[of].used
        self.count(Size(setting, min(count, whole), max(whole - count, 0), tests=tests, cap=of))

    def earlier(self, name: str) -> pd.DataFrame | None:
        return self.past.get(DRAWN + name)

    def keep(self, name: str, table: pd.DataFrame) -> None:
        self.tables.setdefault(DRAWN + name, table.reset_index(drop=True))

    def planned(self, setting: str, size: int, room: int) -> int:
        """How many held-out units the shared draws are made for, such as the mean that centres the vectors.

        That is the budget's number whatever `size` is asked for, so that a larger run contains a smaller. A run
        that asks for more than the data have `room` for cannot grow, and shrinks all its splits alike.
        """
        return int(size if size > room else min(self.budgeted.get(setting, size), room))
