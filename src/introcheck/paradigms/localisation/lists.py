"""A lettered list of sentences, and the questions that are asked about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from introcheck.core.trials import Add, Message, conversation
from introcheck.engine.lab import Prompts
from introcheck.methods.injection.cases import Case, Question
from introcheck.methods.injection.formats import worked
from introcheck.methods.injection.questions import yes_or_no
from introcheck.methods.prompts import fill, letters
from introcheck.methods.stimuli.questions import LETTERS

FIRST_LABEL = f"{LETTERS[0]}."


@dataclass(frozen=True)
class Listed:
    prompts: Prompts
    lines: tuple[str, ...]

    @property
    def text(self) -> str:
        return "\n".join(f"{letter}. {line}" for letter, line in zip(LETTERS, self.lines, strict=False))

    def first(self, count: int) -> "Listed":
        return replace(self, lines=self.lines[:count])

    def locating(self, position: int, text: str = "") -> Question:
        return self.which(self.prompts["locating"], position, text)

    def which(self, question: str, position: int, text: str = "") -> Question:
        """`text` takes the place of the list's own."""
        opening = self.prompts["opening"]
        examples = [
            (Listed(self.prompts, tuple(each["lines"]))._request(each["question"]), f"{opening} {each['answer']}")
            for each in self.prompts["worked"]
        ]
        messages = conversation(*worked(self.prompts, examples), self._request(question, text), opening=opening)
        return Question(messages, letters(len(self.lines)), position)

    def answerable(self, position: int) -> Question:
        """About the next sentence. Only the wrong letters compete, so that being less sure does not count as a pull."""
        right = (position + 1) % len(self.lines)
        asked = self.which(fill(self.prompts["answerable"], line=self.lines[right]), position)
        wrong = [option for place, option in enumerate(asked.options) if place != right]
        return Question(asked.messages, wrong, wrong.index(asked.options[position]), forced=True)

    def whether(self, question: str) -> Question:
        return yes_or_no(self.prompts, self._request(question))

    def copying(self) -> Sequence[Message]:
        return conversation(self._request(self.prompts["copying"]), opening=FIRST_LABEL)

    def showing(self, position: int, concept: str) -> "Listed":
        return self.having(position, fill(self.prompts["visible"], line=self.lines[position], concept=concept))

    def having(self, position: int, line: str) -> "Listed":
        return replace(self, lines=(*self.lines[:position], line, *self.lines[position + 1 :]))

    def inject(self, case: Case, position: int, times: float = 1.0) -> Add:
        """On the sentence's words. Its label is the answer's token, and is left alone."""
        return case.add(self.lines[position], f"\n{LETTERS[position]}. ", times)

    def inject_with_label(self, case: Case, position: int) -> Add:
        return case.add(f"{LETTERS[position]}. {self.lines[position]}", "\n")

    def _request(self, question: str, text: str = "") -> str:
        return f"{self.prompts['briefing']}\n{text or self.text}\n{question}"
