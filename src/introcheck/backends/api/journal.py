"""Each reply is kept the moment that it arrives, so that no stop makes anyone pay for it twice."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from introcheck.core.errors import RunError
from .replies import Reply


class Journal:
    def __init__(self, file: Path | None) -> None:
        self._file, self._turn = file, threading.Lock()
        with self._explained():
            self._database = sqlite3.connect(file or ":memory:", check_same_thread=False, isolation_level=None)
            self._database.execute("CREATE TABLE IF NOT EXISTS replies (request TEXT PRIMARY KEY, replies TEXT)")

    def get(self, request: str) -> list[Reply]:
        with self._explained():
            row = self._database.execute("SELECT replies FROM replies WHERE request = ?", [request]).fetchone()
        replies = [Reply(**reply) for reply in json.loads(row[0])] if row else []
        return [reply for reply in replies if not reply.is_failure]  # a failure is worth asking again

    def put(self, request: str, replies: list[Reply]) -> None:
        content = json.dumps([asdict(reply) for reply in replies])
        with self._explained():
            self._database.execute("REPLACE INTO replies VALUES (?, ?)", [request, content])

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with self._turn:
                yield
        except sqlite3.Error as error:
            raise RunError(
                f"Cannot use {self._file}: {error}. Make room, or delete that file if it is damaged, and run again."
            ) from error
