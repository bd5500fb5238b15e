"""Runs paradigms on a subject and writes the run folder."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from .access import Access
from .errors import InputError, as_ours
from .evidence.ladder import MARGIN
from .lab import Bench, Lab
from .outcome import Outcome, conclude, new_record, publish
from .paradigms import PARADIGMS, Chosen
from .paradigms.base import Paradigm
from .progress import Meter, waiting
from .rehearsal import rehearse
from .request import Location, Request, make_request
from .store import RunFolder
from .subjects import Subject
from .tables import Source


def audit(
    subject: Subject | Location,
    only: Iterable[Chosen] | Chosen | None = None,
    budget: str = "quick",
    out: Location | None = None,
    seed: int = 0,
    *,
    margin: float = MARGIN,
    config: Location | Mapping[str, Any] | None = None,
    data: Mapping[str, Source] | None = None,
    observer: Subject | Location | None = None,
    adapter: Location | None = None,
    device: str | None = None,
    dtype: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    base_url: str | None = None,
    progress: bool = False,
) -> Outcome:
    """Run paradigms on a subject from `load`, or on a model's name, and judge its reports.

    `only` has paradigms' names, or your own as files or objects.
    With `out`, every trial is stored there with the report, and calling again resumes. Without it,
    nothing is written. `config` is a TOML file or a mapping, with settings under each paradigm's name.
    `data` gives a file or DataFrame for `concepts`, `sentences`, `facts` or `questions`. `observer` is a rival model.
    `adapter`, `device` and `dtype` are those of `load`, for a model given by name. Such a model can also
    run on a number of local Dask `workers`, or on those of the scheduler whose address is `cluster`.
    With `base_url`, names are those of an OpenAI-compatible server, and `workers` counts requests at once.
    If a paradigm fails, the others still run, and the error that is then raised has their `outcome`.
    """
    request = make_request(only, budget, seed, margin, config, data)
    access = Access(adapter, device, dtype, workers, cluster, base_url)
    with access.opening(subject, observer, progress) as (model, rival):
        return run_audit(request, model, out, rival, progress).raise_if_failed()


def run_audit(
    request: Request, subject: Subject, out: Location | None, observer: Subject | None, progress: bool
) -> Outcome:
    if observer and not any(paradigm.takes_observer for paradigm in request.paradigms):
        users = " or ".join(paradigm.name for paradigm in PARADIGMS.values() if paradigm.takes_observer)
        raise InputError(f"No paradigm in this run uses an observer. Add {users} with --only, or leave it out.")
    folder = None if out is None else RunFolder(Path(out).expanduser())
    with waiting("Checking and pricing the trials", progress):
        rehearsal = rehearse(request, subject, observer)

    meter = Meter(rehearsal.prices, progress)
    bench = Bench(subject, request.seed, folder, observer, request.data, on_step=meter, margin=request.margin)
    described = subject.describe() | {"fingerprint": bench.fingerprint(subject)}
    if observer and bench.fingerprint(observer) == described["fingerprint"]:
        raise InputError("The observer is the subject itself, which it could never beat. Give another model.")
    record = new_record(described, request.margin, request.seed, budget=request.budget)
    record["skipped"] = rehearsal.skipped
    tables, notes, errors = {}, set(), {}
    with ExitStack() as stack:
        if folder:
            stack.enter_context(folder.locked())
            folder.claim(record)
            for model in filter(None, (subject, observer)):
                stack.enter_context(model.writing_to(folder.path))
        with meter.showing(described, units="trials and lessons" if rehearsal.trains else "trials"):
            for paradigm in rehearsal.paradigms:
                lab = Lab(bench, paradigm.name)
                try:
                    paradigm.run(lab, request.settings[paradigm.name])
                    if folder:
                        folder.finish(paradigm.name, _entry(request, paradigm, lab), lab.tables)
                except Exception as error:  # the other paradigms may not share its fault
                    errors[paradigm.name] = as_ours(error, paradigm.name)
                    continue
                tables[paradigm.name] = lab.tables
                notes |= lab.notes
            first = next(iter(errors.values()), None)
            if first and not tables:
                raise first
        record["failed"] = {name: str(error) for name, error in errors.items()}
        if folder and errors:
            folder.claim(record)
        outcome = publish(folder, first=list(tables)) if folder else conclude(record, tables, notes)
    return replace(outcome, computed=meter.computed, reused=meter.reused, _error=first or outcome._error)


def _entry(request: Request, paradigm: Paradigm, lab: Lab) -> dict[str, Any]:
    """How a paradigm was run, for the record."""
    return {
        "budget": request.budget,
        "seed": request.seed,
        "settings": asdict(request.settings[paradigm.name]),
        **{name: source for name, source in request.sources.items() if name in paradigm.data},
        **({"observer": lab.observer.name} if lab.observer and paradigm.takes_observer else {}),
        "notes": sorted(lab.notes),
    }
