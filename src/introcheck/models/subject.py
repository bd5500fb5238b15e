"""A Hugging Face model as a subject."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import torch

from ..errors import InputError, RunError
from ..subjects import StandIn, Subject
from ..trials import Result, Trial
from .anatomy import dissect
from .chat import Chat
from .hooks import evaluating
from .identity import fingerprint
from .plain import run_plain
from .plan import limits_for
from .rows import Compiled
from .selfcheck import Engine, choose_engine
from .stand_in import ModelStandIn


class ModelSubject(Subject):
    def __init__(self, model: Any, tokenizer: Any, name: str, origin: Mapping[str, Any], plain: bool) -> None:
        """`origin` has the revision and the adapter's name, for the record."""
        self.model, self.tokenizer, self.name, self._origin = model, tokenizer, name, origin
        self._chat = Chat(tokenizer)
        self._anatomy = dissect(model, tokenizer.eos_token_id)
        self.n_layers, self.width = self._anatomy.shape.n_layers, self._anatomy.shape.width
        if plain:
            self._engine = Engine(partial(run_plain, self._anatomy), "plain", None, None)
        else:
            with evaluating(model):
                self._engine = choose_engine(self._anatomy, limits_for(self._anatomy.device.type))

    def run(self, trials: Sequence[Trial]) -> list[Result]:
        if isinstance(trials, Trial):
            raise InputError("run takes a list of trials. Write subject.run([trial]).")
        compiled = [Compiled(trial, self._chat, self._anatomy.shape) for trial in trials]
        try:
            with evaluating(self.model):
                self._engine.run([row for trial in compiled for row in trial.rows])
        except torch.OutOfMemoryError as error:
            raise RunError("The device ran out of memory. Use --dtype bfloat16 or --device auto.") from error
        return [trial.result() for trial in compiled]

    def render(self, trial: Trial) -> str:
        return self._chat.text(trial.turns)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {
            **self._origin,
            "dtype": str(self.model.dtype).removeprefix("torch."),
            "device": str(self._anatomy.device),
            "execution": self._engine.name,
            "execution_difference": self._engine.difference,
            "execution_note": self._engine.note,
        }

    def fingerprint(self) -> str:
        return fingerprint(self._anatomy, self.tokenizer)

    def stand_in(self) -> StandIn:
        return ModelStandIn(self._anatomy, self._chat, self.name, self._anatomy.device)
