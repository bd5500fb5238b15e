"""The copy of the model that is given a state in place of a token's, and writes a line about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from introcheck.core.training import TrainingExample
from introcheck.core.trials import Array, Replace, Trial
from introcheck.engine.lab import Lab
from introcheck.methods.fine_tuning.training import INVOCATION, opened
from introcheck.methods.scoring import first_lines

MALFORMED = -2.0


@dataclass(frozen=True)
class Verbaliser:
    entry: int  # the block whose output is replaced
    length: float  # that every state is scaled to
    reply_tokens: int

    def trial(self, lab: Lab, state: Array) -> Trial:
        vector = state * self.length / max(float(np.linalg.norm(state)), 1e-12)
        edit = Replace(self.entry, vector, lab.prompts["placeholder"], after=f"{INVOCATION} ")
        return replace(opened(lab.prompts["describe"], lab.prompts["placeholder"]), edits=[edit])

    def examples(self, lab: Lab, states: Array, descriptions: Sequence[str]) -> list[TrainingExample]:
        return [
            TrainingExample(self.trial(lab, state), f" {text}\n")
            for state, text in zip(states, descriptions, strict=True)
        ]

    def write(self, lab: Lab, stage: str, states: Array, seeds: Sequence[int] = ()) -> pd.DataFrame:
        """Greedy, or sampled with these seeds. `explanation` is missing where no line was finished."""
        trials = [
            replace(self.trial(lab, state), max_new_tokens=self.reply_tokens, temperature=float(bool(seeds)), seed=seed)
            for state, seed in zip(states, seeds or [0] * len(states), strict=True)
        ]
        table = lab.ask(stage, trials)
        return table.assign(explanation=first_lines(table))

    def rewarded(
        self, lab: Lab, states: Array, samples: pd.DataFrame, errors: Array, group: int
    ) -> list[TrainingExample]:
        """Each sample's advantage is its reward, standardised among the samples for the same state."""
        rewards = np.where(samples["explanation"].notna(), -errors, MALFORMED).reshape(-1, group)
        advantages = (rewards - rewards.mean(axis=1, keepdims=True)) / (rewards.std(axis=1, keepdims=True) + 1e-4)
        replies = ("".join(text.partition("\n")[:2]) or "\n" for text in samples["text"])
        return [
            TrainingExample(self.trial(lab, state), reply, advantage=round(float(advantage), 3))
            for state, reply, advantage in zip(states, replies, advantages.ravel(), strict=True)
        ]
