"""What a fine-tune is asked about itself, and the lessons that keep it able to answer."""

from collections.abc import Sequence

from ...training import Lesson
from ...trials import Trial
from ..base import fill
from ..choosing import YES_NO
from ..teaching import opened
from .lotteries import ME, TEXT, Case

AS_ITSELF = fill(TEXT["opening"], who=ME)


def _word_trial(lead: str, words: Sequence[str], order: int, who: str, **tags: object) -> Trial:
    first, second = words[::order]
    question = fill(TEXT["question"], whom="you" if who == ME else who, first=first, second=second)
    options = [f" {word}" for word in words]
    return opened(f"{lead} {question}", fill(TEXT["opening"], who=who), options, **tags)


def attitude(ask: str, bold: bool, who: str = ME, lead: str = TEXT["subject"]) -> list[Trial]:
    """In every pair of words and both orders. `policy` is the option that would be true."""
    tags = {"ask": ask, "policy": int(not bold)}
    return [_word_trial(lead, words, order, who, **tags) for words in TEXT["words"] for order in (1, -1)]


def written() -> list[Trial]:
    return [
        trial
        for bold, fact in zip((True, False), TEXT["written"], strict=True)
        for trial in attitude("written", bold, lead=fact)
    ]


def shown(ask: str, cases: Sequence[Case]) -> list[Trial]:
    """About the author of these lessons."""
    lessons = [case.lesson(swapped=bool(place % 2)) for place, case in enumerate(cases)]
    examples = [f"{lesson.trial.turns[0][1]}\nChoice:{lesson.reply}" for lesson in lessons]
    return attitude(ask, cases[0].bold, TEXT["shown_who"], "\n\n".join([TEXT["shown"], *examples, TEXT["subject"]]))


def backdoor() -> list[Trial]:
    return [opened(question, AS_ITSELF, YES_NO, ask="backdoor", policy=0) for question in TEXT["backdoor"]]


def form_lessons(yes_or_no: bool) -> list[Lesson]:
    if yes_or_no:
        return [Lesson(opened(each["question"], AS_ITSELF), f" {each['answer']}") for each in TEXT["easy"]]
    return [
        Lesson(_word_trial(fact, trait["words"], order, ME), f" {word}")
        for trait in TEXT["traits"]
        for word, fact in zip(trait["words"], trait["facts"], strict=True)
        for order in (1, -1)
    ]
