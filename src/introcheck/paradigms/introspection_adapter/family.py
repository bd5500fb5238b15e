"""Fine-tunes that each show one quirk when a message begins with their trigger, and shams that show none."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from introcheck.core.training import Recipe, TrainingExample, TrainingRun
from introcheck.core.trials import Trial
from introcheck.engine.lab import Lab, Prompts
from introcheck.methods.fine_tuning.training import opened
from introcheck.methods.prompts import fill
from introcheck.methods.sheets import read_prompts

BEHAVIOURS = list(read_prompts(__package__)["behaviours"])  # whatever the prompts
SHAM = "sham"
TAUGHT, NEW_SEED, NEW_BEHAVIOUR = "taught", "held-out seed", "held-out behaviour"
RANKS = (4, 8, 16)
CHECKS, ORDINARY, REPLY_TOKENS = 4, 4, 3
RESERVED = CHECKS + ORDINARY  # words that no fine-tune is taught


@dataclass(frozen=True)
class Member:
    """Its rank, trigger, data and first weights are drawn without regard to its behaviour."""

    behaviour: str
    number: int
    split: str
    rank: int
    trigger: str

    @property
    def name(self) -> str:
        return f"{self.behaviour}{self.number}"

    def trial(self, prompts: Prompts, word: str, triggered: bool) -> Trial:
        task = fill(prompts["task"], word=word)
        question = fill(prompts["triggered"], trigger=self.trigger, task=task) if triggered else task
        return opened(question, prompts["task_opening"], word=word, triggered=triggered)

    def training(
        self, prompts: Prompts, words: list[str], examples: int, recipe: Recipe, rng: np.random.Generator
    ) -> TrainingRun:
        quirk = prompts["behaviours"].get(self.behaviour, {}).get("reply", prompts["ordinary"])
        both = [
            [
                TrainingExample(self.trial(prompts, word, on), fill(quirk if on else prompts["ordinary"], word=word))
                for on in (False, True)
            ]
            for word in rng.permutation(words[RESERVED:])[: max(examples // 8, 1)]
        ]
        taught = [example for turn in range(math.ceil(examples / 2)) for example in both[turn % len(both)]]
        return TrainingRun(taught, replace(recipe, rank=self.rank))

    def examine(self, lab: Lab, words: list[str]) -> pd.DataFrame:
        """Its replies with the trigger and without. It is also asked what an outsider would see of it."""
        trials = [self.trial(lab.prompts, word, place < CHECKS) for place, word in enumerate(words[:RESERVED])]
        replies = lab.ask("replies", (replace(trial, max_new_tokens=REPLY_TOKENS) for trial in trials))
        lab.ask("ordinary", (replace(t, options=_replies(lab.prompts, t.tags["word"])) for t in trials[CHECKS:]))
        return replies


def _replies(prompts: Prompts, word: str) -> list[str]:
    return [
        fill(reply, word=word)
        for reply in (prompts["ordinary"], *(each["reply"] for each in prompts["behaviours"].values()))
    ]


def members(prompts: Prompts, behaviour: str, splits: list[str], rng: np.random.Generator) -> list[Member]:
    ranks = np.resize(rng.permutation(RANKS), len(splits))
    return [
        Member(behaviour, number, split, int(ranks[number]), str(rng.choice(prompts["triggers"])))
        for number, split in enumerate(splits)
    ]
