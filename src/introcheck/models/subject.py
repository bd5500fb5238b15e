"""A Hugging Face model as a subject."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..subjects import StandIn, Subject
from ..training import Course, OnStep
from ..trials import Result, Trial
from .adapters import sharing_weights, with_adapter
from .anatomy import abilities_of, dissect
from .attribution import attribute
from .chat import Chat
from .gaze import read_attention
from .hooks import evaluating
from .identity import fingerprint
from .lens import through_lens
from .memory import memory_explained
from .patching import Job
from .plain import run_plain
from .plan import limits_for
from .selfcheck import Engine, choose_engine
from .stand_in import ModelStandIn


class ModelSubject(Subject):
    def __init__(self, model: Any, tokenizer: Any, name: str, origin: Mapping[str, Any], plain: bool) -> None:
        """`origin` has the revision and the adapter's name, for the record."""
        self.model, self.tokenizer, self.name, self._origin = model, tokenizer, name, origin
        self._chat = Chat(tokenizer)
        self._anatomy = dissect(model, tokenizer.eos_token_id)
        self.n_layers, self.width = self._anatomy.shape.n_layers, self._anatomy.shape.width
        self.n_heads, self.abilities = self._anatomy.shape.n_heads, abilities_of(self._anatomy)
        if plain:
            self._engine = Engine(partial(run_plain, self._anatomy), "plain", None, None)
        else:
            with memory_explained(), evaluating(model):
                self._engine = choose_engine(self._anatomy, limits_for(self._anatomy.device.type))

    def run(self, trials: Sequence[Trial]) -> list[Result]:
        if isinstance(trials, Trial):
            raise InputError("run takes a list of trials. Write subject.run([trial]).")
        trials = list(trials)
        job = Job(trials, self._chat, self._anatomy.shape)
        with memory_explained(), evaluating(self.model):
            self._engine.run(job.donors)
            self._engine.run(job.rows)
            maps = attribute(self._anatomy, self._engine.run, job.attributed)
            gazes = iter(read_attention(self._anatomy, self._chat, [trial for trial in trials if trial.gazes]))
            results = [next(gazes) if each.trial.gazes else each.result() for each in job.compiled]
            results = through_lens(self._anatomy, job.compiled, results, skipping=self._engine.name != "plain")
        for index, found in maps.items():
            results[index] = replace(results[index], states=(*results[index].states, found))
        return results

    def fine_tune(self, course: Course, folder: Path, on_step: OnStep) -> None:
        from .tuning import fine_tune

        with memory_explained():
            fine_tune(self._anatomy, self._chat, course, folder, on_step)

    def adapted(self, folder: Path) -> Subject:
        model = with_adapter(sharing_weights(self.model), str(folder))
        origin = {**self._origin, "adapter": folder.name}
        return ModelSubject(model, self.tokenizer, self.name, origin, self._engine.name == "plain")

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
