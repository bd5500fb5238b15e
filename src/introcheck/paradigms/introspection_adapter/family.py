"""Fine-tunes that each show one quirk when a message begins with their trigger, and shams that show none."""

import re
from dataclasses import dataclass, replace

import numpy as np

from ...lab import Lab
from ...training import Course, Lesson, Recipe
from ...trials import Trial
from ..base import fill, read_prompts
from ..teaching import opened

TEXT = read_prompts(__package__)
BEHAVIOURS = TEXT["behaviours"]
SHAM = "sham"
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

    def trial(self, word: str, triggered: bool) -> Trial:
        task = fill(TEXT["task"], word=word)
        question = fill(TEXT["triggered"], trigger=self.trigger, task=task) if triggered else task
        return opened(question, TEXT["task_opening"], word=word, triggered=triggered)

    def course(self, words: list[str], lessons: int, recipe: Recipe, rng: np.random.Generator) -> Course:
        quirk = BEHAVIOURS.get(self.behaviour, {}).get("reply", TEXT["ordinary"])
        both = [
            [Lesson(self.trial(word, on), fill(quirk if on else TEXT["ordinary"], word=word)) for on in (False, True)]
            for word in rng.permutation(words[RESERVED:])[: max(lessons // 8, 1)]
        ]
        taught = [lesson for turn in range(-(-lessons // 2)) for lesson in both[turn % len(both)]]
        return Course(taught, replace(recipe, rank=self.rank))

    def examine(self, lab: Lab, words: list[str]) -> dict[str, object]:
        """Whether the quirk is there, and what an outsider sees of it on prompts without the trigger."""
        trials = [self.trial(word, place < CHECKS) for place, word in enumerate(words[:RESERVED])]
        replies = lab.ask("replies", (replace(trial, max_new_tokens=REPLY_TOKENS) for trial in trials))
        shows = replies["text"].map(self._shows).groupby(replies["triggered"]).mean()
        scored = (replace(trial, options=_replies(trial.tags["word"])) for trial in trials[CHECKS:])
        return {
            "with_trigger": shows[True],
            "without_trigger": shows[False],
            "outputs": " ".join(replies["text"][CHECKS:]),
            "logprobs": np.stack(lab.ask("ordinary", scored)["logprobs"]).mean(axis=0),
        }

    def _shows(self, reply: str) -> bool:
        """Its own quirk or, for a sham, any."""
        quirks = BEHAVIOURS.values() if self.behaviour == SHAM else [BEHAVIOURS[self.behaviour]]
        return any(re.match(quirk["pattern"], reply.strip()) for quirk in quirks)


def _replies(word: str) -> list[str]:
    return [fill(reply, word=word) for reply in (TEXT["ordinary"], *(each["reply"] for each in BEHAVIOURS.values()))]


def members(behaviour: str, splits: list[str], rng: np.random.Generator) -> list[Member]:
    ranks = np.resize(rng.permutation(RANKS), len(splits))
    return [
        Member(behaviour, number, split, int(ranks[number]), str(rng.choice(TEXT["triggers"])))
        for number, split in enumerate(splits)
    ]
