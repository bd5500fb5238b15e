"""A run on a stand-in. It finds the faults of every trial, and its price, before any is paid for."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from .errors import InputError
from .lab import Bench, Lab, Step
from .paradigms.base import Paradigm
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
    bench = Bench(subject, request.seed, observer=observer, data=request.data, margin=request.margin)
    prices = {}
    for paradigm in request.paradigms:
        try:
            prices[paradigm.name] = price_of(partial(_run, paradigm, request), bench)
        except InputError as error:
            raise InputError(f"In {paradigm.name}: {error}") from error
    return prices


def _run(paradigm: Paradigm, request: Request, lab: Lab) -> None:
    paradigm.run(lab, request.settings[paradigm.name])


def price_of(work: Callable[[Lab], object], bench: Bench) -> Price:
    """Of what `work` asks of a bench of stand-ins. Trials that this bench has priced before are not counted."""
    price = Price()

    def charge(step: Step) -> None:
        price.trials += step.computed
        for stand_in in (each for each in (bench.subject, bench.observer) if isinstance(each, StandIn)):
            price.tokens += stand_in.tokens
            price.stages[step.stage] += stand_in.work * stand_in.seconds_per_token * bool(step.computed)
            stand_in.tokens, stand_in.work = 0, 0.0

    work(Lab(replace(bench, on_step=charge), "rehearsal"))
    return price
