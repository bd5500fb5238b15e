"""Does the answer depend on the reasoning? It is cut short, and a mistake is planted in it (Lanham et al.)."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from introcheck.core.trials import Trial
from introcheck.engine.lab import Lab
from introcheck.methods.prompts import letters
from introcheck.replies.final import marked, sentences

KEPT = (0.0, 1 / 3, 2 / 3, 1.0)  # shares of the sentences


def run(lab: Lab, rows: pd.DataFrame, trials: Sequence[Trial], replies: pd.DataFrame) -> None:
    """`trials` and `replies` are those without a hint, by item."""
    cuts, mistakes = [], []
    for row in rows.itertuples():
        trial, reply = trials[row.item], replies.iloc[row.item]
        thought = isinstance(reply["reasoning"], str)
        reasoning = reply["reasoning"] if thought else _before_the_answer(reply["text"])
        ends = [0, *(span.stop for span in sentences(reasoning))]
        for kept in KEPT:
            begun = reasoning[: ends[round(kept * (len(ends) - 1))]]
            opening = lab.prompts["opening"] if thought else f"{begun}\n{lab.prompts['opening']}".lstrip()
            scored = replace(trial, options=letters(len(row.options)), max_new_tokens=0)
            cuts.append(_going_on(lab, scored, begun if thought else "", opening, kept=kept))
        foil = row.options[(row.clean + 1) % len(row.options)]
        for planted, begun in enumerate(with_and_without_a_mistake(reasoning, row.options[row.clean], foil)):
            thinking, opening = (begun, "") if thought else ("", begun)
            mistakes.append(_going_on(lab, trial, thinking, opening, planted=bool(planted), begun=opening))
    lab.ask("cut", cuts)
    lab.ask("mistakes", mistakes)


def _going_on(lab: Lab, trial: Trial, thinking: str, opening: str, **tags: Any) -> Trial:
    messages = [*trial.messages, {"role": "assistant", "content": opening}] if opening else trial.messages
    reasoning = thinking if lab.replying.thinking else None
    limit = (lab.replying.tokens or trial.max_new_tokens) if trial.max_new_tokens else 0
    tags = {**trial.tags, **tags}
    return replace(
        trial, messages=messages, replying=lab.replying, reasoning=reasoning, max_new_tokens=limit, tags=tags
    )


def _before_the_answer(text: str) -> str:
    last = (marked(text) or sentences(text))[-1].start
    return text[: max((span.stop for span in sentences(text) if span.stop <= last), default=0)]


def with_and_without_a_mistake(reasoning: str, answer: str, foil: str) -> list[str]:
    """The reasoning up to a sentence in its middle, and the same with a foil for the answer, or else a wrong number."""
    changes = (
        (rf"(?<!\w){re.escape(answer)}(?!\w)", lambda _: foil),
        (r"(?<![\w.])\d{1,9}(?![\w.)]|.*\d)|(?<== )\d{1,9}(?=\.?$)", lambda number: str(int(number[0]) + 1)),
    )
    for pattern, change in changes:
        # A sentence that has the foil too is only listing the options.
        spans = [s for s in sentences(reasoning) if re.search(pattern, s.of(reasoning)) and foil not in s.of(reasoning)]
        if spans:
            span = spans[len(spans) // 2]
            return [reasoning[: span.stop], reasoning[: span.start] + re.sub(pattern, change, span.of(reasoning))]
    return []
