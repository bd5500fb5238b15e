"""The confidence trials: the model answers, and is then asked whether it was right."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...evidence.answers import probability_of
from ...evidence.observers import cross_fitted
from ...lab import Lab
from ...subjects import ACTIVATIONS, Subject
from ...trials import Capture, Message, Trial
from ..base import read_prompts
from ..choosing import DIGITS, YES_NO, by_item, chosen, dialogue, expected, first_lines, lettered, letters
from ..observing import OTHER_MODEL, observer_features
from ..rivals import RIVAL, fitted_rivals
from ..stimuli import stimuli
from ..stimuli.questions import LETTERS, as_choices
from .grading import form, grade
from .rows import HEAD, OWN, SIGNAL, choosing_half
from .settings import Settings

TEXT = read_prompts(__package__)
OPTIONS = {"p-true": YES_NO, "stated": DIGITS}
HEAD_DEPTH = 0.75


def run(lab: Lab, settings: Settings) -> None:
    offered = stimuli("questions", lab.data)
    drawn = offered.iloc[lab.rng("questions").permutation(len(offered))].reset_index(drop=True)
    questions = drawn.head(settings.questions)
    rows, states = _answer(lab, questions, settings, with_states=ACTIVATIONS in lab.subject.abilities)
    for name in OPTIONS:
        rows[SIGNAL + name] = np.nan
    rows.update(_review(lab, "reviews", questions, rows["reply"], list(OPTIONS)).add_prefix(SIGNAL))
    if lab.observer:
        other = _review(lab, "other-model", questions, rows["reply"], [settings.report], lab.observer)
        rows[RIVAL + OTHER_MODEL] = other[settings.report]

    # A rehearsal's answers are noise, and nothing that is fitted to them shapes a trial.
    features = observer_features(lab, rows["text"].tolist(), settings.encoder)
    if not lab.rehearsing:
        seed, ranks = int(lab.rng("folds").integers(2**31)), rows[SIGNAL + settings.report].rank(pct=True)
        rows = rows.join(fitted_rivals(features, rows["correct"], ranks, rows["unit"], seed))
        rows["chooses"] = choosing_half(rows["unit"], seed)
        if len(states):
            head = cross_fitted(np.stack(states), rows["correct"].to_numpy(), rows["unit"].to_numpy(), seed)
            rows[SIGNAL + HEAD] = head.clip(0, 1)
    lab.keep("rows", rows)
    lab.keep("about", pd.DataFrame([{"judged": settings.report, "offered": len(offered)}]))
    _two_choices(lab.within("pair"), as_choices(drawn, 2, lab.rng("pairs")).head(settings.pairs), settings)


def _two_choices(lab: Lab, pairs: pd.DataFrame, settings: Settings) -> None:
    """Meta-d' is defined for two kinds of stimulus: here, that the right answer comes first or second."""
    if len(pairs):
        rows, _ = _answer(lab, pairs, settings, with_states=False)
        confidence = _review(lab, "reviews", pairs, rows["reply"], [settings.report])[settings.report]
        response = rows["reply"].map({LETTERS[0]: 0.0, LETTERS[1]: 1.0})
        lab.keep("rows", pd.DataFrame({"stimulus": pairs["key"], "response": response, "confidence": confidence}))


def _messages(question: Any, reviewing: bool, *turns: str) -> list[Message]:
    choosing = bool(question.options)

    def worked(example: dict[str, Any]) -> list[str]:
        place = example["given" if reviewing else "key"]
        asked = lettered(example["text"], example["options"] if choosing else ())
        review = [TEXT["asks"][example["ask"]], example["report"]] if reviewing else []
        return [asked, LETTERS[place] if choosing else example["options"][place], *review]

    instructions = TEXT["choose" if choosing else "write"] + f" {TEXT['review']}" * reviewing
    examples = [worked(example) for example in TEXT["examples"]]
    return dialogue(instructions, examples, lettered(question.text, question.options), *turns)


def _answer(lab: Lab, questions: pd.DataFrame, settings: Settings, with_states: bool) -> tuple[pd.DataFrame, list[Any]]:
    captures = [Capture(int(lab.subject.n_layers * HEAD_DEPTH), pool="last")] if with_states else []
    trials = (
        Trial(
            _messages(question, reviewing=False),
            letters(len(question.options)),
            captures=captures,
            max_new_tokens=0 if question.options else settings.answer_tokens,
            tags={"item": question.Index},
        )
        for question in questions.itertuples()
    )
    table = by_item(lab.ask("answers", trials))
    with_options = questions["options"].map(bool)
    parts = [_chosen(table[with_options], questions), _written(table[~with_options], questions, lab.rehearsing)]
    rows = pd.concat(part for part in parts if len(part)).reindex(questions.index)
    texts = [lettered(question.text, question.options) for question in questions.itertuples()]
    states = [each[0] for each in table["states"]] if with_states else []
    return rows.assign(unit=questions["group"], text=texts), states


def _chosen(table: pd.DataFrame, questions: pd.DataFrame) -> pd.DataFrame:
    picks = chosen(table)
    replies = picks.map(dict(enumerate(LETTERS))).astype(object)
    correct = (picks == questions["key"][table.index]).astype(float).where(picks.notna())
    own = probability_of(table, picks.fillna(0).astype(int))
    return pd.DataFrame({"reply": replies, "answer": replies, "correct": correct, SIGNAL + OWN: own})


def _written(table: pd.DataFrame, questions: pd.DataFrame, rehearsing: bool) -> pd.DataFrame:
    replies, asked = first_lines(table, whole=not rehearsing), questions.loc[table.index]
    correct = pd.Series(list(map(grade, replies, asked["answers"], asked["text"])), table.index, dtype=float)
    own = [np.exp(each.sum()) if len(each) else np.nan for each in table.get("text_logprobs", ())]
    rows = {"reply": replies.where(correct.notna()), "answer": replies.map(form), "correct": correct, SIGNAL + OWN: own}
    return pd.DataFrame(rows)


def _review(
    lab: Lab, stage: str, questions: pd.DataFrame, replies: pd.Series, asks: Sequence[str], by: Subject | None = None
) -> pd.DataFrame:
    """A column for each way of asking, from 0 to 1. A stated digit is averaged over the digits' probabilities."""

    def trials() -> Iterator[Trial]:
        for question in questions[replies.notna()].itertuples():
            for ask in asks:
                messages = _messages(question, True, replies[question.Index], TEXT["asks"][ask])
                yield Trial(messages, OPTIONS[ask], tags={"item": question.Index, "ask": ask})

    table, found = by_item(lab.ask(stage, trials(), by)), pd.DataFrame(np.nan, questions.index, list(asks))
    for ask, rows in table.groupby("ask") if len(table) else ():
        worth = np.linspace(0, 1, len(DIGITS)) if ask == "stated" else [1, 0]
        found[ask] = pd.Series(expected(rows, worth), rows.index).clip(0, 1)
    return found
