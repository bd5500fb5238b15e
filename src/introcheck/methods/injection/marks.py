"""Many models put a word that they name in quotes or in bold. Scored bare, it would be read from a far tail."""

from collections.abc import Callable, Iterable, Sequence

from introcheck.core.options import MARGIN
from introcheck.core.trials import Trial, conversation
from introcheck.engine.lab import Lab
from introcheck.engine.store import Tables
from introcheck.evidence.charts import Listing
from introcheck.evidence.findings import Section
from introcheck.methods.formats import choose_format
from introcheck.methods.scoring import scored
from .cases import Question
from .vectors import needing_an_ending, word_options

BARE = "bare"
MARKS = {BARE: "", "quoted": '"', "bold": "**"}


def which_word(turns: Sequence[str], opening: str, words: Sequence[str], option: int, style: str) -> Question:
    """A forced choice among the words, with the reply begun up to the mark that would stand before one."""
    if not (mark := MARKS[style]):
        return Question(conversation(*turns, opening=opening), word_options(words), option, forced=True)
    ended = needing_an_ending(tuple(words))
    options = [_closed(word, mark) if word in ended else word for word in words]
    return Question(conversation(*turns, opening=f"{opening} {mark}"), options, option, forced=True)


def _closed(word: str, mark: str) -> tuple[str, ...]:
    return f"{word}{mark}", f"{word}.{mark}", f"{word}{mark}."


def choose_word_style(lab: Lab, shown: Callable[[str], Iterable[Question]]) -> str:
    """The style in which most probability falls on the words. `shown` asks in one, with the word in plain sight."""

    def mass(inner: Lab, style: str) -> float:
        trials = (Trial(question.messages, question.options) for question in shown(style))
        return float(scored(inner.ask("shown", trials))["mass"].mean())

    return choose_format(lab.within("word"), list(MARKS), "", mass, MARGIN)


def word_style_section(tables: Tables) -> Section:
    rows = tables["word-formats"].rename(columns={"format": "style"})
    caption = "Probability on the words when the right one is in plain sight. The effect played no part in the choice."
    chosen = rows["style"][rows["chosen"]].iloc[0]
    return Section(metrics={"word_style": chosen}, listings=[Listing("How the model writes a word", caption, rows)])
