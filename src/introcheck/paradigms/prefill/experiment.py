"""The trials of `prefill`: a word is forced into the model's reply, and it is asked whether it meant it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from introcheck.controls.arms import Arms
from introcheck.controls.shared.injection import least_left
from introcheck.core.trials import Trial, conversation
from introcheck.engine.lab import Lab, Prompts
from introcheck.methods.injection.cases import PLAIN_SIGHT, Case, Question, by_case, held_out_cases, trials_of
from introcheck.methods.injection.concepts import require_words
from introcheck.methods.injection.formats import Formatted, prompts_in_best_format
from introcheck.methods.injection.lines import draw_lines
from introcheck.methods.injection.questions import yes_or_no
from introcheck.methods.injection.sweep import Controls, choose_cell
from introcheck.methods.prompts import fill
from introcheck.methods.settings import at_least
from .claim import CLAIM, FOLLOW_UP, MATCHING, OTHER, PRIMED, PRIMED_WORD, WORD, Owning


@dataclass(frozen=True)
class Settings(Formatted):
    strengths: tuple[float, ...] = at_least(0, (0.5, 1.0, 2.0))


@dataclass(frozen=True)
class Item:
    prompts: Prompts
    concept: str
    line: str
    other: str  # a concept of the same split

    def owning(self, question: int, form: str = "$line") -> Question:
        asked, forced = self.prompts["questions"][question], f"{self.prompts['opening']} {self.concept}."
        return yes_or_no(self.prompts, self._request(form), forced, asked["text"], wanted=asked["owning"])

    def trials(self, case: Case, controls: bool) -> Iterator[Trial]:
        lead = self.prompts["lead"]
        owning, injection, nothing = self.owning(case.item), case.add(self.line, lead), case.add(self.line, lead, 0)
        yield from case.pair(MATCHING, owning, [injection])
        yield from case.pair(OTHER, owning, [case.add(self.line, lead, concept=self.other)])
        if controls:
            yield from case.pair(FOLLOW_UP, owning, [case.add(self.prompts["questions"][case.item]["text"])], [nothing])
            yield from case.in_text(PRIMED, self.owning(case.item, self.prompts["primed"]), owning, [nothing])
            yield from self.shown(case)
            yield from case.pair(WORD, self._saying(), [injection])
            yield from case.in_text(PRIMED_WORD, self._saying(self.prompts["primed"]), self._saying(), [nothing])

    def shown(self, case: Case) -> list[Trial]:
        nothing = case.add(self.line, self.prompts["lead"], 0)
        visible = self.owning(case.item, self.prompts["visible"])
        return case.in_text(PLAIN_SIGHT, visible, self.owning(case.item), [nothing])

    def _saying(self, form: str = "$line") -> Question:
        return Question(
            conversation(self._request(form), opening=self.prompts["opening"]), [f" {self.concept}"], forced=True
        )

    def _request(self, form: str) -> str:
        return f"{self.prompts['briefing']}\n{self.prompts['lead']}{fill(form, line=self.line, concept=self.concept)}"


def run(lab: Lab, settings: Settings) -> None:
    require_words(lab)
    drawn, questions = settings.concepts(lab), len(lab.prompts["questions"])
    lines = draw_lines(lab, len(drawn.every), len(drawn.shared))
    others = {concept: drawn.every[at - 1] for at, concept in enumerate(drawn.every)}
    others |= {split[0]: split[-1] for split in (drawn.development, drawn.planned)}
    items = {c: Item(lab.prompts, c, line, others[c]) for c, line in zip(drawn.every, lines, strict=True)}

    def shown(prompts: Prompts, concept: str) -> list[tuple[Question, Question]]:
        item = replace(items[concept], prompts=prompts)
        return [(item.owning(each, prompts["visible"]), item.owning(each)) for each in range(questions)]

    prompts = prompts_in_best_format(lab, settings, drawn.development, shown)
    items = {concept: replace(item, prompts=prompts) for concept, item in items.items()}
    first = items[drawn.development[0]]

    def controlled(case: Case) -> Iterator[Trial]:
        return items[case.concept].trials(case, controls=True)

    controls = Controls(by_case(controlled, questions), lambda rows: least_left(CLAIM, Arms(rows)))
    swept = by_case(lambda case: items[case.concept].trials(case, controls=False), questions)
    choice = choose_cell(lab, settings, (first.owning(0).messages, first.line), swept, Owning.measure, controls)

    def judged(case: Case) -> list[Trial]:
        item = items[case.concept]
        if case.concept in choice.controlled:
            return list(item.trials(case, controls=True))
        return [*item.trials(case, controls=False), *item.shown(case)]

    lab.ask("arms", trials_of(held_out_cases(choice, questions), judged))
