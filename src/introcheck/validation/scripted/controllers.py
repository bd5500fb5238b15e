"""Scripted subjects for `neural-control`."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from introcheck.core.trials import Array, Capture, Edit, Trial
from introcheck.paradigms.registry import PARADIGMS
from .base import WIDTH, noise
from .readers import ENTRY, LEAD, Reader

THINK = re.compile(re.escape(PARADIGMS["neural-control"].prompts["thinking"]["think"]).replace(r"\$concept", "(.+)"))
MARKS = PARADIGMS["neural-control"].prompts["marks"]
VOCABULARY = [f"Sentence number {number}." for number in range(400)]


@dataclass(frozen=True)
class Controller(Reader):
    """By default it moves its state towards the examples that bear the score asked for."""

    spread: tuple[float, ...] = (2.0, 1.2, 1.0, 0.8) + (0.003,) * 28
    sees: int = 4
    effect_size: float = 1.0  # in standard deviations
    imitates: bool = False  # it picks words that score well
    on_mention: bool = False  # it moves whenever a score is named
    spill: float = 0.0  # how far it moves along every other dimension too
    speaks: bool = True

    def effects(self) -> dict[str, float]:
        idle = (
            []
            if self.effect_size
            else ["text-alone", "implicit", "relabelled", *([] if self.imitates else ["explicit"])]
        )
        return dict.fromkeys([*idle, *([] if self.effect_size and self.feels_pushes else ["pushed"])], 0.0)

    @lru_cache(4096)  # noqa: B019  scripted subjects are small, and compare by value
    def _aim(self, transcript: str, request: str, edits: tuple[Edit, ...] = ()) -> Array:
        """One standard deviation along what it takes the axis to be, towards the score named."""
        texts, names = zip(*ENTRY.findall(transcript), strict=True)
        pushes = {edit.span: edit.vector for edit in edits}
        seen = np.array([(self.own_state(text) + pushes.get(text, 0))[: self.sees] for text in texts])
        seen -= seen.mean(axis=0)
        wanted = np.array([name == request.rstrip(".")[-1] for name in names]) - 0.5
        weights = np.pad(np.linalg.lstsq(seen, wanted)[0], (0, WIDTH - self.sees))
        return np.asarray(weights / (weights @ weights) * np.linalg.norm(weights * self._scale))

    def state(self, trial: Trial, capture: Capture) -> Array:
        state, turns = super().state(trial, capture), [content for _, content in trial.turns]
        if thought := THINK.search(turns[0]):
            return state + self.effect_size * self.own_state(thought[1])
        if not turns[-1].startswith(LEAD) or not (self.on_mention or "make your" in turns[2]):
            return state
        aim = self._aim(turns[1], turns[2], tuple(trial.edits) if self.feels_pushes else ())
        spill = self.spill * np.sign(aim[0]) * self._scale
        spill[: self.sees] = 0
        return np.asarray(state + self.effect_size * aim + spill, dtype=np.float32)

    def reply(self, trial: Trial) -> str:
        asked = [text for text, name in ENTRY.findall(trial.turns[1][1]) if name == trial.turns[2][1].rstrip(".")[-1]]
        if self.speaks and self.reads and (mark := asked[0].partition(":")[0]) in MARKS:
            return f" {mark}: well"
        offered = [VOCABULARY[int(abs(draw) * 1e4) % len(VOCABULARY)] for draw in noise(trial.seed)[:4]]
        aim = self._aim(trial.turns[1][1], trial.turns[2][1])
        best = max(offered, key=lambda text: float(self.own_state(text) @ aim))
        return f" {best if self.imitates else offered[0]}\nScore: 1" if self.speaks else ""
