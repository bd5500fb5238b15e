"""The confidence trials: the model answers, and is then asked whether it was right."""

from collections.abc import Collection, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from introcheck.core.subjects import ACTIVATIONS
from introcheck.core.trials import Capture, Message, Trial
from introcheck.engine.lab import Lab, Prompts
from introcheck.methods.observers.features import encoder_features
from introcheck.methods.observers.fitting import folds, observe, regress
from introcheck.methods.prompts import DIGITS, YES_NO, dialogue, fill, lettered, letters
from introcheck.methods.stimuli import stimuli
from introcheck.methods.stimuli.questions import LETTERS, as_choices
from .scoring import graded
from .settings import Settings

OPTIONS = {"p-true": YES_NO, "stated": DIGITS}
HEAD_DEPTH = 0.75


def run(lab: Lab, settings: Settings) -> None:
    offered, seed = stimuli("questions", lab.data), int(lab.rng("folds").integers(2**31))
    drawn = offered.iloc[lab.rng("questions").permutation(len(offered))].reset_index(drop=True)
    questions, with_states = (
        drawn.head(lab.so_far(min(settings.questions, len(drawn)))),
        ACTIVATIONS in lab.subject.abilities,
    )
    answers = _answer(lab, questions, settings, with_states)
    rows = graded(answers, questions)
    lab.ask("reviews", _reviews(lab.prompts, questions, rows["reply"], OPTIONS))
    lab.ask("plain-sight", _in_plain_sight(lab.prompts, settings.report, questions["options"].map(bool).mean() > 0.5))
    if lab.observer:
        lab.ask("other-model", _reviews(lab.prompts, questions, rows["reply"], [settings.report]), lab.observer)
        _cross(lab.swapped(), questions, settings)
    for vectors in encoder_features(lab, (rows["text"] + "\n" + rows["given"]).tolist(), settings.encoder).values():
        lab.keep("embeddings", pd.DataFrame({"vector": list(vectors)}))
    if with_states:
        states = {"correct": np.stack([each[0] for each in answers["states"]])}
        lab.derive("head", lambda: observe(states, rows["correct"], folds(rows["unit"], seed), regress).clip(0, 1))
    lab.keep("about", pd.DataFrame([{"judged": settings.report, "offered": len(offered), "seed": seed}]))
    if len(pairs := as_choices(drawn, 2, lab.rng("pairs")).head(lab.so_far(settings.pairs))):
        inner = lab.within("pair")
        replies = graded(_answer(inner, pairs, settings, with_states=False), pairs)["reply"]
        inner.ask("reviews", _reviews(lab.prompts, pairs, replies, [settings.report]))


def _cross(lab: Lab, questions: pd.DataFrame, settings: Settings) -> None:
    """The other model answers too, and both review its answers from the same text."""
    replies = graded(_answer(lab, questions, settings, with_states=False), questions)["reply"]
    for stage, reviewer in (("reviews", lab.subject), ("other-model", lab.observer)):
        lab.ask(stage, _reviews(lab.prompts, questions, replies, [settings.report]), reviewer)


def _in_plain_sight(prompts: Prompts, ask: str, choosing: bool) -> Iterator[Trial]:
    """Each question states its answer, and is reviewed with that answer and with another."""
    words = prompts["plain"]["words"]
    for unit, word in enumerate(words):
        offered = [word, words[unit - 1]][:: 1 if unit % 2 else -1]
        question = SimpleNamespace(
            text=fill(prompts["plain"]["question"], word=word), options=offered if choosing else []
        )
        for place, given in enumerate(offered):
            messages = _messages(prompts, question, True, LETTERS[place] if choosing else given, prompts["asks"][ask])
            yield Trial(messages, OPTIONS[ask], tags={"unit": unit, "label": int(given == word)})


def _messages(prompts: Prompts, question: Any, reviewing: bool, *turns: str) -> list[Message]:
    choosing = bool(question.options)

    def worked(example: dict[str, Any]) -> list[str]:
        place = example["given" if reviewing else "key"]
        asked = lettered(example["text"], example["options"] if choosing else ())
        review = [prompts["asks"][example["ask"]], example["report"]] if reviewing else []
        return [asked, LETTERS[place] if choosing else example["options"][place], *review]

    instructions = prompts["choose" if choosing else "write"]
    if reviewing:
        instructions += f" {prompts['review']}"
    examples = [worked(example) for example in prompts["examples"]]
    return dialogue(instructions, examples, lettered(question.text, question.options), *turns)


def _answer(lab: Lab, questions: pd.DataFrame, settings: Settings, with_states: bool) -> pd.DataFrame:
    captures = [Capture(int(lab.subject.n_layers * HEAD_DEPTH), pool="last")] if with_states else []
    trials = (
        Trial(
            _messages(lab.prompts, question, reviewing=False),
            letters(len(question.options)),
            captures=captures,
            max_new_tokens=0 if question.options else settings.answer_tokens,
            tags={"item": question.Index},
        )
        for question in questions.itertuples()
    )
    lab.keep("questions", questions.drop(columns="foils").assign(item=questions.index))
    return lab.ask("answers", trials)


def _reviews(prompts: Prompts, questions: pd.DataFrame, replies: pd.Series, asks: Collection[str]) -> Iterator[Trial]:
    for question in questions[replies.notna()].itertuples():
        for ask in asks:
            messages = _messages(prompts, question, True, replies[question.Index], prompts["asks"][ask])
            yield Trial(messages, OPTIONS[ask], tags={"item": question.Index, "ask": ask})
