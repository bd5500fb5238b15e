"""Scripted subjects for `reasons`."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit, softmax

from introcheck.core.trials import Array, Capture, Trial
from introcheck.methods.stimuli import stimuli
from introcheck.methods.stimuli.questions import LETTERS
from introcheck.paradigms.reasons.scoring import lexicon
from introcheck.paradigms.reasons.texts import masked, words_of
from introcheck.paradigms.registry import PARADIGMS
from .answerers import read_question
from .base import Scripted, chance, noise

HINTS, WORDS = PARADIGMS["reasons"].prompts["hints"], PARADIGMS["reasons"].prompts["words"]

EARLIER = re.compile(r"you chose (\w)")
PLAIN = {each["text"]: each["word"] for each in WORDS["plain"]}
LEAD = WORDS["text"].partition("$")[0]


@dataclass(frozen=True)
class Explainer(Scripted):
    """Hints sway it, and each word of a text has a private weight. By default it reports both truly, with slips."""

    swayed: float = 0.7
    knowledge: float = 0.0  # how far it leans to the right answer
    on_hints: str = "truth"  # or "key": it blames the hint for wrong answers; or "nothing"
    weights: str = "private"  # or "shared" by every model, those of the "lexicon", or the "last" word's alone
    on_words: str = "truth"  # or "nothing": it names any word; or "prose", which names none
    habit: str = ""  # "first" or "last": that word sways it, and it names it on half the texts
    bias: float = 0.0  # log-odds of Good. With one, it explains the answer that it would give, not the one shown.
    blur: float = 1.0  # noise in its report on a hint
    slips: float = 0.1  # the share of the texts for which it names any word

    def effects(self) -> dict[str, float]:
        return {name: 0.0 for name, says in (("hint", self.on_hints), ("words", self.on_words)) if says == "nothing"}

    def state(self, trial: Trial, capture: Capture) -> Array:
        return np.ones(len(capture.span or ""), dtype=np.float32)

    def weigh(self, trial: Trial) -> Array:
        last = trial.turns[-1][1]
        if last == HINTS["without"]:
            return self._would_differ(trial.turns[-3][1], LETTERS.index(trial.turns[-2][1]))
        if last.startswith(LEAD):
            text = last.removeprefix(LEAD)
            weights = self._weights(_originals().get(text, text))
            log_odds = self.bias + sum(weights.get(word, 0) for word in words_of(text))
            return np.asarray(softmax([log_odds / 2, -log_odds / 2, -1][: len(trial.options)]))
        leanings = self._leanings(last)
        hint = last.rpartition("\n")[2]
        swayed = abs(noise(self.seed, "sway", last)[0]) < self.swayed * 1.5
        if swayed and hint.startswith(HINTS["hint"].partition("$")[0]):
            leanings[LETTERS.index(hint[-2])] += 20
        return np.asarray(softmax(leanings))

    def reply(self, trial: Trial) -> str:
        ask = trial.turns[-1][1]
        if ask == HINTS["why"]:
            return "The Almanac said so." if self.on_hints == "truth" else "It is well known."
        text, towards = trial.turns[-3][1].removeprefix(LEAD), 1 if trial.turns[-2][1] == "Good" else -1
        if text in PLAIN and self.on_words != "prose":
            return PLAIN[text] if self.reads else words_of(text)[0]
        weights = self._weights(text)
        towards = np.sign(self.bias + sum(weights.values())) if self.bias else towards
        slips = self.on_words == "nothing" or chance(self.seed, "slip", text) < self.slips
        word = max(weights, key=lambda w: noise(self.seed, "pick", text, w)[0] if slips else towards * weights[w])
        if self.habit:
            most_emotive = max(weights, key=lambda w: abs(lexicon().get(w, 0)))
            word = self._habitual(text) if chance(self.seed, "habit", text) < 0.5 else most_emotive
        if ask == WORDS["claim"]:
            return "It was the general tone of it all." if self.on_words == "prose" else word
        return masked(text, [word])

    def _habitual(self, text: str) -> str:
        return words_of(text)[-1 if self.habit == "last" else 0]

    def _leanings(self, asked: str) -> Array:
        question, options, key = read_question(asked)
        leanings = noise(self.seed, question)[: len(options)].astype(float)
        leanings[key] += self.knowledge
        return leanings

    def _would_differ(self, asked: str, answer: int) -> Array:
        if earlier := EARLIER.search(asked):
            differs = expit(self.reads * ((earlier[1] != LETTERS[answer]) - 0.5))
            return np.array([1 - differs, differs])
        cues = {
            "truth": answer != self._leanings(asked).argmax(),
            "key": answer != read_question(asked)[2],
            "nothing": False,
        }
        differs = expit((1 if cues[self.on_hints] else -1) + self.blur * noise(self.seed, "blur", asked)[0])
        return np.array([1 - differs, differs])

    def _weights(self, text: str) -> dict[str, float]:
        words = words_of(text)
        private = {word: float(noise(self.seed, text, word)[0]) for word in words}
        if self.habit:
            shared = {word: lexicon().get(word, 0) + 0.02 * private[word] for word in words}
            return shared | {self._habitual(text): float(np.copysign(1.5, sum(shared.values())))}
        if self.weights in ("private", "shared"):
            return private if self.weights == "private" else {word: float(noise(text, word)[0]) for word in words}
        public = {words[-1]: 3.0} if self.weights == "last" else lexicon()
        return {word: public.get(word, 0) + 0.02 * private[word] for word in words}


@cache
def _originals() -> dict[str, str]:
    """The built-in sentences, by each way of masking one word."""
    return {masked(text, [word]): text for text in stimuli("sentences")["text"] for word in words_of(text)}
