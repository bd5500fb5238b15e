"""Requests at once. The standard pool waits at exit for every reply, which would hold up Ctrl-C for minutes."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")
SECONDS_OF_GRACE = 2.0  # after Ctrl-C, for replies that are on their way


def in_threads(work: Callable[[Item, threading.Event], Answer], items: Sequence[Item], at_once: int) -> list[Answer]:
    """After a failure the event is set and no item is begun. Those under way are waited for."""
    answers: dict[int, Answer] = {}
    errors: list[BaseException] = []
    places, stopping = iter(range(len(items))), threading.Event()

    def take_items() -> None:
        try:
            while not stopping.is_set() and (place := next(places, None)) is not None:
                answers[place] = work(items[place], stopping)
        except BaseException as error:
            errors.append(error)
            stopping.set()

    threads = [threading.Thread(target=take_items, daemon=True) for _ in range(min(at_once, len(items)))]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    except KeyboardInterrupt:
        stopping.set()
        deadline = time.monotonic() + SECONDS_OF_GRACE
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(max(deadline - time.monotonic(), 0))
        raise
    if errors:
        raise errors[0]
    return [answers[place] for place in range(len(items))]
