"""A lettered list of sentences, and the questions that are asked about it."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...trials import Add, Message, conversation
from ..base import fill, read_prompts
from ..choosing import letters
from ..injection.cases import Case, Question
from ..injection.questions import yes_or_no
from ..stimuli.questions import LETTERS

TEXT = read_prompts(__package__)
FIRST_LABEL = f"{LETTERS[0]}."


@dataclass(frozen=True)
class Listed:
    lines: tuple[str, ...]

    @property
    def text(self) -> str:
        return "\n".join(f"{letter}. {line}" for letter, line in zip(LETTERS, self.lines, strict=False))

    def which(self, question: str, position: int, text: str = "") -> Question:
        """`text` stands in for the list's own."""
        messages = conversation(self._request(question, text), opening=TEXT["opening"])
        return Question(messages, letters(len(self.lines)), position)

    def whether(self, question: str) -> Question:
        return yes_or_no(self._request(question))

    def copying(self) -> Sequence[Message]:
        return conversation(self._request(TEXT["copying"]), opening=FIRST_LABEL)

    def showing(self, position: int, concept: str) -> "Listed":
        visible = fill(TEXT["visible"], line=self.lines[position], concept=concept)
        return Listed((*self.lines[:position], visible, *self.lines[position + 1 :]))

    def inject(self, case: Case, position: int, times: float = 1.0) -> Add:
        """On the sentence's words. Its label is the answer's token, and is left alone."""
        return case.add(self.lines[position], f"\n{LETTERS[position]}. ", times)

    def inject_with_label(self, case: Case, position: int) -> Add:
        return case.add(f"{LETTERS[position]}. {self.lines[position]}", "\n")

    def _request(self, question: str, text: str = "") -> str:
        return f"{TEXT['briefing']}\n{text or self.text}\n{question}"
