"""The settings of `confidence`. Those of training count only for the trained report."""

from dataclasses import dataclass

from introcheck.core.errors import unknown
from introcheck.methods.fine_tuning.training import TrainingSettings
from introcheck.methods.metacognition.rows import CONSISTENCY
from introcheck.methods.observers.features import ENCODER
from introcheck.methods.settings import at_least

TRAINED, VERBAL = "trained-p-ik", "verbal"
ASKS = ("p-true", "stated", VERBAL)
REPORTS = (*ASKS, TRAINED)
SIGNALS = (*ASKS, CONSISTENCY)


@dataclass(frozen=True)
class Settings(TrainingSettings):
    questions: int = at_least(1, 400)
    pairs: int = at_least(0, 400)
    report: str = "p-true"
    signals: tuple[str, ...] = SIGNALS  # asked for beside the report
    samples: int = at_least(2, 5)
    working: bool = False
    answer_tokens: int = at_least(1, 16)
    encoder: str = ENCODER
    facts: int = at_least(8, 200)
    epochs: int = at_least(1, 24)
    report_epochs: int = at_least(1, 8)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.report not in REPORTS:
            raise unknown("confidence report", self.report, REPORTS)
        for signal in set(self.signals) - set(SIGNALS):
            raise unknown("confidence signal", signal, SIGNALS)

    @property
    def asks(self) -> list[str]:
        return [ask for ask in ASKS if ask == self.report or ask in self.signals]

    @property
    def trains(self) -> bool:
        return self.report == TRAINED
