"""A run on a stand-in. It finds the faults of every trial, and its price, before any is paid for."""

from collections import defaultdict
from dataclasses import dataclass, field

from .errors import InputError
from .lab import Bench, Lab, Step
from .request import Request
from .subjects import StandIn


@dataclass
class Price:
    """Of one paradigm. Later stages depend on earlier answers, so these are estimates."""

    trials: int = 0
    tokens: int = 0
    stages: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # in seconds

    @property
    def seconds(self) -> float:
        return sum(self.stages.values())


def rehearse(request: Request, subject: StandIn, observer: StandIn | None) -> dict[str, Price]:
    stand_ins = [subject, *([observer] if observer else [])]
    rates = [stand_in.seconds_per_token() for stand_in in stand_ins]
    prices = {paradigm.name: Price() for paradigm in request.paradigms}

    def charge(step: Step) -> None:
        price = prices[step.paradigm]
        price.trials += step.computed
        for stand_in, rate in zip(stand_ins, rates, strict=True):
            price.tokens += stand_in.tokens
            price.stages[step.stage] += stand_in.work * rate
            stand_in.tokens, stand_in.work = 0, 0.0

    bench = Bench(subject, request.seed, observer=observer, data=request.data, on_step=charge, margin=request.margin)
    for paradigm in request.paradigms:
        try:
            paradigm.run(Lab(bench, paradigm.name), request.settings[paradigm.name])
        except InputError as error:
            raise InputError(f"In {paradigm.name}: {error}") from error
    return prices
