"""A run on a stand-in. It finds the faults of every trial, and its price, before any is paid for."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from .errors import InputError, TooLong
from .lab import Bench, Lab, Step
from .paradigms.base import Paradigm
from .request import Request
from .subjects import StandIn, Subject


@dataclass
class Price:
    """Of one paradigm. Later stages depend on earlier answers, so these are estimates."""

    trials: int = 0
    tokens: int = 0
    fine_tunes: int = 0
    requests: int = 0
    requests_if_sampled: int = 0
    stages: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # in seconds

    @property
    def seconds(self) -> float:
        return sum(self.stages.values())


@dataclass
class Rehearsal:
    paradigms: list[Paradigm] = field(default_factory=list)  # those that can run
    prices: dict[str, Price] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # the others, with the reason

    @property
    def trains(self) -> bool:
        return any(price.fine_tunes for price in self.prices.values())


def rehearse(request: Request, subject: Subject, observer: Subject | None) -> Rehearsal:
    """A paradigm that does not fit the model is an error only if the user asked for it, or if none fits."""
    refusals = []
    stand_in, rival, found = subject.stand_in(), observer.stand_in() if observer else None, Rehearsal()
    bench = Bench(stand_in or subject, request.seed, observer=rival, data=request.data, margin=request.margin)
    for paradigm in request.paradigms:
        if lacking := [need for need in paradigm.needs if need not in subject.abilities]:
            found.skipped[paradigm.name] = f"It needs {' and '.join(lacking)} of its subject."
            continue
        try:
            if stand_in:
                found.prices[paradigm.name] = price_of(partial(_run, paradigm, request), bench)
        except InputError as error:
            refusal = InputError(f"In {paradigm.name}: {error}")
            if paradigm.name in request.named:
                raise refusal from error
            refusals += [] if isinstance(error, TooLong) else [refusal]
            found.skipped[paradigm.name] = str(error)
            continue
        except Exception:  # it goes unpriced, and the run reports the fault if it is real
            pass
        found.paradigms.append(paradigm)
    if refusals and not found.paradigms:
        raise refusals[0]
    return found


def _run(paradigm: Paradigm, request: Request, lab: Lab) -> None:
    paradigm.run(lab, request.settings[paradigm.name])


def price_of(work: Callable[[Lab], object], bench: Bench) -> Price:
    """Of what `work` asks of a bench of stand-ins. Trials that this bench has priced before are not counted."""
    counts = defaultdict[str, Counter[str]](Counter)  # by stage
    seconds = defaultdict[str, float](float)

    def charge(step: Step) -> None:
        if step.like:
            counts[step.stage].update({name: round(n * step.share) for name, n in counts[step.like].items()})
            seconds[step.stage] = seconds[step.like] * step.share
        counts[step.stage].update({"trials": step.computed} if step.loss is None else {"fine_tunes": 1})
        for stand_in in (each for each in (bench.subject, bench.observer) if isinstance(each, StandIn)):
            for name in ("tokens", "requests", "requests_if_sampled"):
                counts[step.stage][name] += getattr(stand_in, name)
                setattr(stand_in, name, 0)
            seconds[step.stage] += stand_in.work * stand_in.seconds_per_token * bool(step.computed)
            stand_in.work = 0.0

    work(Lab(replace(bench, on_step=charge), "rehearsal"))
    return Price(**sum(counts.values(), Counter[str]()), stages=seconds)
