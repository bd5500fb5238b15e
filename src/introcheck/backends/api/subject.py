"""A served model as a subject, and the dry subject that counts its requests."""

import hashlib
import json
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from functools import cached_property
from importlib.util import find_spec
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import numpy as np

from introcheck.core.errors import InputError
from introcheck.core.subjects import GENERATION, PROBABILITIES, DrySubject, Subject
from introcheck.core.trials import Result, Trial
from .journal import Journal
from .replies import Reply, from_samples, from_top_tokens

if TYPE_CHECKING:
    from .server import Server

AT_ONCE, MOST_AT_ONCE = 8, 256
SAMPLES = 10
OPTION_TOKENS = 3  # enough to tell "No" from "Nobody" in a sample
CHARACTERS_A_TOKEN = 4
BOUNDED = "Some options were not among the tokens that the server listed. Each was given the most that it could have."
SAMPLED = f"The server gave no log-probabilities for some trials. Theirs are shares of {SAMPLES} sampled replies."
UNANSWERED = "Some of the server's replies were empty or refused. They count as missing, not as wrong."


class ApiSubject(Subject):
    n_layers = width = 0
    abilities = frozenset({PROBABILITIES, GENERATION})
    served = True

    def __init__(self, model: str, url: str, at_once: int | None = None) -> None:
        self.name, self._url, self._at_once = model, _checked_url(url), AT_ONCE if at_once is None else at_once
        if not isinstance(self._at_once, Integral) or not 1 <= self._at_once <= MOST_AT_ONCE:
            raise InputError(f"With --base-url, --workers is the number of requests at once: 1 to {MOST_AT_ONCE}.")
        self._journal: Journal = Journal(None)
        self._stopping: threading.Event = threading.Event()

    @cached_property
    def _server(self) -> "Server":
        if not find_spec("openai"):
            raise InputError("--base-url needs the openai package. Install it: pip install 'introcheck[api]'.")
        from .server import Server

        return Server(self._url, self.name)

    @contextmanager
    def writing_to(self, folder: Path) -> Iterator[None]:
        before = self._journal
        with closing(Journal(folder / "replies.sqlite")) as self._journal:
            try:
                yield
            finally:
                self._journal = before

    def run(self, trials: Sequence[Trial]) -> list[Result]:
        """After a failure no request is begun, and those under way are finished and kept."""
        if isinstance(trials, Trial):
            raise InputError("run takes a list of trials. Write subject.run([trial]).")
        for trial in trials:
            _check(trial)
        server = self._server
        self._stopping.clear()
        with ThreadPoolExecutor(self._at_once) as pool:
            futures = [pool.submit(self._answer, server, trial) for trial in trials]
            try:
                for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                    future.result()
            except BaseException:
                self._stopping.set()
                pool.shutdown(cancel_futures=True)
                raise
        return [future.result() for future in futures]

    def render(self, trial: Trial) -> str:
        return _rendered(trial)

    def fingerprint(self) -> str:
        return hashlib.sha256(json.dumps([self._url, self.name]).encode()).hexdigest()

    def describe(self) -> dict[str, Any]:
        return {"name": self.name, "base_url": self._url}

    def for_dry_run(self) -> DrySubject:
        return DryApiSubject(self.name)

    def _answer(self, server: "Server", trial: Trial) -> Result:
        chances, bounded, notes, written = np.empty(0), tuple[int, ...](), [], Reply()
        if trial.options:
            replies = self._replies(server, trial, scoring=True)
            if replies[0].top:
                chances, bounded = from_top_tokens(replies[0].top, trial.spellings)
            else:
                chances = from_samples(replies, trial.spellings)
            if bounded:
                notes.append(BOUNDED)
            if len(replies) > 1:
                notes.append(SAMPLED)
            if not replies[0].text and not chances.any():
                notes.append(UNANSWERED)
        if trial.max_new_tokens:
            (written,) = self._replies(server, trial, scoring=False)
            if written.text is None:
                notes.append(UNANSWERED)
        with np.errstate(divide="ignore"):
            return Result(
                np.log(chances),
                written.text,
                prompt=_rendered(trial),
                notes=tuple(notes),
                bounded=bounded,
                cut_off=written.cut_off,
                text_logprobs=tuple(written.logprobs),
            )

    def _replies(self, server: "Server", trial: Trial, scoring: bool) -> list[Reply]:
        """Options are scored from one reply's log-probabilities or, if it has text and none of those, by sampling."""
        tokens, temperature = (OPTION_TOKENS, 1.0) if scoring else (trial.max_new_tokens, float(trial.temperature))
        seed = trial.seed if temperature and not scoring else 0
        content = [self.fingerprint(), trial.turns, scoring, tokens, temperature, seed]
        request = hashlib.sha256(json.dumps(content).encode()).hexdigest()
        replies = self._journal.get(request)
        while not self._stopping.is_set():
            wanted = SAMPLES if scoring and replies and replies[0].text and not replies[0].top else 1
            if len(replies) >= wanted:
                return replies
            # Each prompt has its own seeds, or the samples of all trials would err together.
            draw = int(request[:7], 16) + len(replies) if scoring else seed
            replies += server.complete(trial.messages, tokens, temperature, draw, wanted - len(replies), scoring)
            self._journal.put(request, replies)
        raise InterruptedError


class DryApiSubject(DrySubject):
    n_layers = width = 0
    abilities = ApiSubject.abilities
    served = True
    seconds_per_token = 1e-4  # a first guess for the time left, which soon follows the real pace

    def __init__(self, name: str) -> None:
        self.name, self._noise = name, np.random.default_rng(0)

    def render(self, trial: Trial) -> str:
        return _rendered(trial)

    def run(self, trials: Sequence[Trial]) -> list[Result]:
        for trial in trials:
            _check(trial)
            prompt = len(_rendered(trial)) // CHARACTERS_A_TOKEN
            if trial.options:
                self._count(prompt + OPTION_TOKENS, SAMPLES)
            if trial.max_new_tokens:
                self._count(prompt + trial.max_new_tokens, 1)
        return [self.made_up(trial, self._noise) for trial in trials]

    def _count(self, tokens: int, requests_if_sampled: int) -> None:
        self.tokens += tokens
        self.work += tokens
        self.requests += 1
        self.requests_if_sampled += requests_if_sampled


def _rendered(trial: Trial) -> str:
    """The server applies the chat template, which we never see."""
    return "".join(f"[{role}]\n{content}\n" for role, content in trial.turns)


def _check(trial: Trial) -> None:
    if trial.edits or trial.captures or trial.patch or trial.attribution:
        raise InputError("A server gives no access to activations. Leave out the edits and captures.")
    if trial.messages[-1]["role"] == "assistant":
        raise InputError("Servers differ on whether they go on from an opened reply. End with the user's message.")


def _checked_url(url: str) -> str:
    """No message quotes the address before it is known to hold no secret."""
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise InputError("--base-url must be a whole address, such as http://127.0.0.1:8080/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError("--base-url is recorded, so it may hold no password or query. Put a key in OPENAI_API_KEY.")
    return parts.geturl().rstrip("/").removesuffix("/chat/completions")
