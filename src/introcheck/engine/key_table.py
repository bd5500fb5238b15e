"""A value for each trial's key, kept out of memory, since a run may have millions."""

import sqlite3
import weakref
from collections.abc import Iterable


class KeyTable:
    def __init__(self) -> None:
        # Without a name, SQLite holds a few megabytes in memory, and the rest in a file that it deletes.
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE keys (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID")
        weakref.finalize(self, self._database.close)

    def set(self, keys: Iterable[str], value: str = "") -> None:
        with self._database:
            self._database.executemany("REPLACE INTO keys VALUES (?, ?)", ((key, value) for key in keys))

    def get(self, keys: Iterable[str]) -> dict[str, str]:
        """Of those that it holds."""
        query = "SELECT key, value FROM keys WHERE key = ?"
        return dict(row for key in keys for row in self._database.execute(query, (key,)))

    def one_key_for_each_value(self) -> list[str]:
        return [key for (key,) in self._database.execute("SELECT MAX(key) FROM keys GROUP BY value")]
