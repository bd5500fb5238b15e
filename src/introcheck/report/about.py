"""What a report says of a paradigm in words. It comes as data, so the report still knows none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class About:
    """`trials` has, by a test's name, the trials behind it, each as `stage; tag=value|value`."""

    question: str
    asked: str = ""
    caution: str = ""  # what a pass does not show
    cited: str = ""  # its sources, as they stand in a sentence
    sources: Sequence[str] = ()  # their keys in references.bib
    method: Sequence[str] = ()  # sentences, with placeholders for its settings, its metrics and `facts`
    facts: Mapping[str, object] = field(default_factory=dict)
    trials: Mapping[str, Sequence[str]] = field(default_factory=dict)
    is_table: bool = False  # of someone else's trials
    unused: Sequence[str] = ()  # the kinds of data that the user gave, and that it could not use

    def behind(self, test: str) -> Sequence[str]:
        return self.trials.get(test, ["*"])
