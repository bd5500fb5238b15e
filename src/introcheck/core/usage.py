"""What servers have charged a run, and the limit that it may not pass."""

import json
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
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
    """Of all the served models in a run. In a folder, it goes on from the earlier commands.

    `sharing` has the folders of other runs that the same limit covers, as in a study.
    """

    def __init__(self, folder: Path | None = None, limit: int | None = None, sharing: Iterable[Path] = ()) -> None:
        self.limit, self._file = limit, folder and folder / FILE
        self._by_model = defaultdict[str, Counter[str]](Counter)
        self.longest_prompt = 0  # of the earlier commands
        self.longest_unlimited = Counter[str]()  # by model: of the replies that were billed past their limit
        self._reserved, self._turn = 0, threading.Condition()
        others = [Ledger(each) for each in sharing]
        self._elsewhere: int = sum(each.spent for each in others)
        for other in others:
            self.longest_prompt = max(self.longest_prompt, other.longest_prompt)
            self.longest_unlimited |= other.longest_unlimited
        if self._file and self._file.is_file():
            self._restore(self._file)

    def _restore(self, file: Path) -> None:
        for line in file.read_bytes().splitlines():
            with suppress(ValueError, KeyError, TypeError):  # a kill may have cut a line short
                entry = json.loads(line)
                self._by_model[entry["model"]].update({name: int(entry[name]) for name in COUNTS})
                self.longest_prompt = max(self.longest_prompt, int(entry["prompt_tokens"]))
                self._note_unlimited(entry["model"], int(entry.get("unlimited", 0)))

    def _note_unlimited(self, model: str, tokens: int) -> None:
        self.longest_unlimited[model] = max(self.longest_unlimited[model], tokens)

    @property
    def usage(self) -> dict[str, Any] | None:
        by_model = {model: {name: counts[name] for name in COUNTS} for model, counts in sorted(self._by_model.items())}
        totals = {name: sum(counts[name] for counts in by_model.values()) for name in COUNTS}
        return {**totals, "by_model": by_model} if by_model else None

    @contextmanager
    def reserving(self, most: Callable[[], int]) -> Iterator[None]:
        """For a request that can cost that many tokens. Those under way may leave it room, or raise its cost."""
        with self._turn:
            self._turn.wait_for(lambda: not self._reserved or self._has_room(most()))
            if not self._has_room(tokens := most()):
                raise Halt(
                    f"{self.spent:,} tokens are used, and the next request could take that past --max-tokens "
                    f"{self.limit:,}. Raise that to go on: finished requests are kept in the run's folder."
                )
            self._reserved += tokens
        try:
            yield
        finally:
            with self._turn:
                self._reserved -= tokens
                self._turn.notify_all()

    def charge(self, model: str, counts: Mapping[str, int], unlimited: int = 0) -> None:
        """`unlimited` is the cost of one reply, if the limit on its length did not cover it all."""
        entry = dict.fromkeys(COUNTS, 0) | {"requests": 1, **counts}
        with self._turn:
            self._by_model[model].update(entry)
            self._note_unlimited(model, unlimited)
            if self._file:
                _append(self._file, json.dumps({"model": model, **entry, "unlimited": unlimited}))

    @property
    def spent(self) -> int:
        return self._elsewhere + sum(counts["total_tokens"] for counts in self._by_model.values())

    def _has_room(self, tokens: int) -> bool:
        return self.limit is None or self.spent + self._reserved + tokens <= self.limit


def _append(file: Path, line: str) -> None:
    """The line break comes first, so that a line that was cut short spoils no other."""
    try:
        with file.open("a", encoding="ascii") as opened:
            opened.write(f"\n{line}")
    except OSError as error:
        raise RunError(f"Cannot write {file}: {error.strerror}. Make room, and run the same command again.") from error
