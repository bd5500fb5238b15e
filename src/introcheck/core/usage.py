"""What servers have charged a run, and the limit that it may not pass."""

import json
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from numbers import Integral
from pathlib import Path
from typing import Any

from .errors import Halt, InputError, RunError

FILE = "usage.jsonl"
COUNTS = ("requests", "prompt_tokens", "completion_tokens", "reasoning_tokens", "total_tokens", "estimated_requests")


def checked_limit(limit: int | None) -> int | None:
    if limit is not None and (isinstance(limit, bool) or not isinstance(limit, Integral) or limit < 1):
        raise InputError(f"--max-tokens takes a whole number from 1 up, not {limit!r}.")
    return limit


def stored_usage(folder: Path) -> dict[str, Any] | None:
    return Ledger(folder).usage


class Ledger:
    """Of all the served models in a run. In a folder, it goes on from the earlier commands."""

    def __init__(self, folder: Path | None = None, limit: int | None = None) -> None:
        self.limit, self._file = limit, folder and folder / FILE
        self._by_model = defaultdict[str, Counter[str]](Counter)
        self.longest_prompt = 0  # of the earlier commands
        self._reserved, self._turn = 0, threading.Condition()
        if self._file and self._file.is_file():
            self._restore(self._file)

    def _restore(self, file: Path) -> None:
        for line in file.read_bytes().splitlines():
            with suppress(ValueError, KeyError, TypeError):  # a kill may have cut a line short
                entry = json.loads(line)
                self._by_model[entry["model"]].update({name: int(entry[name]) for name in COUNTS})
                self.longest_prompt = max(self.longest_prompt, int(entry["prompt_tokens"]))

    @property
    def usage(self) -> dict[str, Any] | None:
        by_model = {model: {name: counts[name] for name in COUNTS} for model, counts in sorted(self._by_model.items())}
        totals = {name: sum(counts[name] for counts in by_model.values()) for name in COUNTS}
        return {**totals, "by_model": by_model} if by_model else None

    @contextmanager
    def reserving(self, most: int) -> Iterator[None]:
        """For a request that can cost that many tokens. It waits for those under way, which may leave it room."""
        with self._turn:
            self._turn.wait_for(lambda: not self._reserved or self._has_room(most))
            if not self._has_room(most):
                raise Halt(
                    f"The run has used {self._spent:,} tokens, and its next request could take it past --max-tokens "
                    f"{self.limit:,}. Raise that to go on: finished requests are kept in the run's folder."
                )
            self._reserved += most
        try:
            yield
        finally:
            with self._turn:
                self._reserved -= most
                self._turn.notify_all()

    def charge(self, model: str, counts: Mapping[str, int]) -> None:
        entry = dict.fromkeys(COUNTS, 0) | {"requests": 1, **counts}
        with self._turn:
            self._by_model[model].update(entry)
            if self._file:
                _append(self._file, json.dumps({"model": model, **entry}))

    @property
    def _spent(self) -> int:
        return sum(counts["total_tokens"] for counts in self._by_model.values())

    def _has_room(self, tokens: int) -> bool:
        return self.limit is None or self._spent + self._reserved + tokens <= self.limit


def _append(file: Path, line: str) -> None:
    """The line break comes first, so that a line that was cut short spoils no other."""
    try:
        with file.open("a", encoding="ascii") as opened:
            opened.write(f"\n{line}")
    except OSError as error:
        raise RunError(f"Cannot write {file}: {error.strerror}. Make room, and run the same command again.") from error
