"""The copy of the model that is given a state in place of a token's, and writes a line about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...lab import Lab
from ...training import Lesson
from ...trials import Array, Replace, Trial
from ..choosing import first_lines
from ..teaching import INVOCATION, opened
from .contexts import TEXT

MALFORMED = -2.0


@dataclass(frozen=True)
class Verbaliser:
    entry: int  # the block whose output is replaced
    length: float  # that every state is scaled to
    reply_tokens: int

    def trial(self, state: Array) -> Trial:
        vector = state * self.length / max(float(np.linalg.norm(state)), 1e-12)
        edit = Replace(self.entry, vector, TEXT["placeholder"], after=f"{INVOCATION} ")
        return replace(opened(TEXT["describe"], TEXT["placeholder"]), edits=[edit])

    def lessons(self, states: Array, descriptions: Sequence[str]) -> list[Lesson]:
        return [Lesson(self.trial(state), f" {text}\n") for state, text in zip(states, descriptions, strict=True)]

    def write(self, lab: Lab, stage: str, states: Array, seeds: Sequence[int] = ()) -> pd.DataFrame:
        """Greedy, or sampled with these seeds. `explanation` is missing where no line was finished."""
        trials = [
            replace(self.trial(state), max_new_tokens=self.reply_tokens, temperature=float(bool(seeds)), seed=seed)
            for state, seed in zip(states, seeds or [0] * len(states), strict=True)
        ]
        table = lab.ask(stage, trials)
        return table.assign(explanation=first_lines(table, whole=not lab.rehearsing))

    def rewarded(self, states: Array, samples: pd.DataFrame, errors: Array, group: int) -> list[Lesson]:
        """Each sample's advantage is its reward, standardised among the samples for the same state."""
        rewards = np.where(samples["explanation"].notna(), -errors, MALFORMED).reshape(-1, group)
        advantages = (rewards - rewards.mean(axis=1, keepdims=True)) / (rewards.std(axis=1, keepdims=True) + 1e-4)
        replies = ("".join(text.partition("\n")[:2]) or "\n" for text in samples["text"])
        return [
            Lesson(self.trial(state), reply, advantage=round(float(advantage), 3))
            for state, reply, advantage in zip(states, replies, advantages.ravel(), strict=True)
        ]
