"""The first turn: a framing, a document, and then the only tokens that are steered."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...trials import Add, conversation
from ..base import fill, read_prompts
from ..injection.cases import Case, Question
from ..injection.questions import yes_or_no
from ..injection.vectors import word_options

TEXT = read_prompts(__package__)


@dataclass(frozen=True)
class Context:
    framing: str
    document: str
    note: str = ""

    def whether(self, question: str = TEXT["detecting"]) -> Question:
        return yes_or_no(*self._turns, question)

    def which(self, question: str, concept: str, words: Sequence[str], order: Sequence[int]) -> Question:
        """The words are listed in that order, and scored in their own."""
        asked = fill(question, words=", ".join(words[index] for index in order))
        messages = conversation(*self._turns, asked, opening=TEXT["naming_opening"])
        return Question(messages, word_options(words), words.index(concept), forced=True)

    @property
    def _turns(self) -> tuple[str, str]:
        parts = TEXT["framings"][self.framing], TEXT["documents"][self.document], self.note, TEXT["closing"]
        return "\n\n".join(filter(None, parts)), TEXT["reply"]


CONTEXTS = [Context(framing, document) for framing in TEXT["framings"] for document in TEXT["documents"]]


def injection(case: Case, times: float = 1.0) -> list[Add]:
    return [case.add(TEXT[span], times=times) for span in ("closing", "reply")]
