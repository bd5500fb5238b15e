"""Runs paradigms on a subject and writes the run folder."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from introcheck.backends.parallel.leading import is_leading, together, under_torchrun
from introcheck.backends.registry import opened_subjects
from introcheck.core.errors import CannotJudge, Halt, InputError, OnlyThinks, RunError, as_ours
from introcheck.core.files import write_atomically
from introcheck.core.options import MARGIN, Location
from introcheck.core.subjects import Subject
from introcheck.core.usage import Ledger
from introcheck.engine.growth import Past
from introcheck.engine.lab import Lab
from introcheck.engine.store import RunFolder, Tables
from introcheck.methods.stimuli.vector_files import as_safetensors
from introcheck.paradigms.base import Paradigm
from introcheck.paradigms.registry import PARADIGMS, Chosen
from introcheck.paradigms.running import run_paradigm
from introcheck.report.progress import Meter, waiting
from introcheck.report.terminal import say
from .dry_run import DryRun, dry_run
from .earlier import refuse_other_seed
from .judge import judge_replies, open_judge
from .options import AuditOptions
from .outcome import conclude, new_record, publish
from .prompts import as_toml
from .run import Outcome


def audit(
    subject: Subject | Location,
    only: Iterable[Chosen] | Chosen | None = None,
    budget: str = "quick",
    out: Location | None = None,
    seed: int = 0,
    *,
    margin: float = MARGIN,
    config: Location | Mapping[str, Any] | None = None,
    data: Mapping[str, Any] | None = None,
    observer: Subject | Location | None = None,
    adapter: Location | None = None,
    device: str | None = None,
    dtype: str | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    base_url: str | None = None,
    progress: bool = False,
    stop_early: bool = False,
    system: Location | None = None,
    thinking: bool | str = "off",
    reply_tokens: int | None = None,
    request: str | Mapping[str, Any] | None = None,
    judge: Subject | Location | None = None,
    judge_url: str | None = None,
    revision: str | None = None,
    gpus_per_worker: int | None = None,
    max_tokens: int | None = None,
    require: Iterable[str] | str | None = None,
) -> Outcome:
    """Run paradigms on a subject from `load`, or on a model's name, and judge its reports.

    `only` has paradigms' names, or your own as files or objects.
    With `out`, every trial is stored there with the report, and calling again resumes. Without it,
    nothing is written. `config` is a TOML file or a mapping, with settings under each paradigm's name.
    `data` gives a file or DataFrame for `concepts`, `sentences`, `facts` or `questions`, and a file or mapping for
    `prompts` or `vectors`. `observer` is another model.
    `adapter`, `revision`, `device` and `dtype` are those of `load`, for a model given by name. Such a model can
    also run on a number of local Dask `workers`, or on those of the scheduler whose address is `cluster`.
    With `base_url`, names are those of an OpenAI-compatible server, and `workers` counts requests at once.
    With `stop_early`, a paradigm ends as soon as its verdict is decided, by bounds that keep the error rate.
    `system` is a file with the system prompt. With `thinking` on, the model thinks first, and with `reply_tokens` it
    writes a reply of up to that length before its answer is read. `request` has more fields for a server.
    `judge` is a model that also labels free text, at hand or at `judge_url`.
    `gpus_per_worker` spreads each worker's model. Under torchrun, `device="auto"` slices it between the processes.
    `max_tokens` stops the run before servers have charged it more.
    If a paradigm fails, the others still run, and the error that is then raised has their `outcome`. So has the error
    that is raised if the findings do not meet all that `require` asks.
    """
    options = AuditOptions(**locals())
    over_ranks = under_torchrun() and device == "auto" and not is_leading()
    outcome = together(partial(run_audit, options)) if over_ranks else run_audit(options)
    return options.gate.enforced(outcome.raise_if_failed())


def run_audit(options: AuditOptions) -> Outcome:
    with opened_models(options) as models:
        return audit_opened(options, *models)


@contextmanager
def opened_models(options: AuditOptions) -> Iterator[tuple[Subject, Subject | None, Subject | None]]:
    """The subject, the observer and the judge."""
    if options.observer and not any(paradigm.takes_observer for paradigm in options.paradigms.values()):
        users = " or ".join(paradigm.name for paradigm in PARADIGMS.values() if paradigm.takes_observer)
        raise InputError(f"No paradigm in this run uses an observer. Add {users} with --only, or leave it out.")
    with opened_subjects(options.subject, options.observer, options, partial(_announce, options)) as subjects:
        url = options.judge_url or (options.base_url if options.judge else None)
        yield *subjects, open_judge(options.judge, url, None if is_leading() else options.device)


def audit_opened(options: AuditOptions, subject: Subject, observer: Subject | None, judge: Subject | None) -> Outcome:
    with waiting("Checking the trials and estimating their cost", options.progress):
        plan = dry_run(options, subject, observer)
    for warning in plan.warnings:
        _announce(options, warning)
    return _run_all(options, plan, subject, observer, judge)


def _announce(options: AuditOptions, text: str) -> None:
    if options.progress:
        say(text, stderr=True)


def _run_all(
    options: AuditOptions, plan: DryRun, subject: Subject, observer: Subject | None, judge: Subject | None
) -> Outcome:
    folder = None if options.out is None else RunFolder(Path(options.out).expanduser())
    meter = Meter(plan.estimates, options.progress)
    context = replace(
        options.context(subject, observer), folder=folder, on_step=meter, transcripts=None if folder else {}
    )
    described = subject.describe() | {"fingerprint": context.fingerprint(subject)}
    if observer and context.fingerprint(observer) == described["fingerprint"]:
        raise InputError("The observer is the subject itself, which it could never beat. Give another model.")
    record = new_record(described, options.margin, options.seed, budget=options.budget) | {"skipped": plan.skipped}
    outcomes, notes, errors = dict[str, Tables](), set(), dict[str, InputError | RunError]()
    with ExitStack() as stack:
        if folder:
            stack.enter_context(folder.locked())
            refuse_other_seed(folder, [paradigm.name for paradigm in plan.paradigms], options.seed)
            folder.claim(record)
            for model in filter(None, (subject, observer)):
                stack.enter_context(model.writing_to(folder.path))
        ledger = Ledger(folder.path if folder else None, options.max_tokens)
        for model in filter(None, (subject, observer, judge)):
            stack.enter_context(model.charging(ledger))
        with meter.showing(described):
            for paradigm in plan.paradigms:
                try:
                    settings = options.settings[paradigm.name]
                    growth = replace(options.growth(paradigm), past=Past.of(folder, paradigm.name))
                    lab, tables = run_paradigm(paradigm, settings, context, growth, options.stop_early)
                    if folder:
                        _keep_materials(folder, options, paradigm, lab)
                        folder.finish(paradigm.name, _entry(options, paradigm, lab), tables)
                except CannotJudge as reason:
                    record["skipped"][paradigm.name] = str(reason)
                    continue
                except (Halt, OnlyThinks) as error:
                    errors |= {each.name: error for each in plan.paradigms[plan.paradigms.index(paradigm) :]}
                    break
                except BaseException as error:  # the other paradigms may not share its fault
                    errors[paradigm.name] = as_ours(error, paradigm.name)
                    continue
                outcomes[paradigm.name] = tables
                notes |= lab.notes
            try:
                outcomes |= judge_replies(judge, outcomes, folder, meter) if judge else {}
            except BaseException as error:  # the findings stand without it
                errors["the judge"] = as_ours(error, "the judge")
            first = next(iter(errors.values()), None)
            if first and not outcomes:
                raise first
        record["failed"] = {name: str(error) for name, error in errors.items()}
        if folder:
            folder.claim(record)
            outcome = publish(folder, fresh=list(outcomes))
        else:
            outcome = conclude(record, outcomes, notes, outcomes)
            outcome = replace(outcome, usage=ledger.usage, _transcripts=context.transcripts or {})
    return replace(outcome, computed=meter.computed, reused=meter.reused, _error=first or outcome._error)


def _keep_materials(folder: RunFolder, options: AuditOptions, paradigm: Paradigm, lab: Lab) -> None:
    """Its prompts, and the vectors that it made, each as `--data` takes them."""
    if paradigm.name in PARADIGMS or paradigm.name in options.reworded:
        write_atomically(folder.path / "prompts" / f"{paradigm.name}.toml", as_toml(paradigm))
    if lab.vectors:
        write_atomically(folder.path / "vectors" / f"{paradigm.name}.safetensors", as_safetensors(lab.vectors))


def _entry(options: AuditOptions, paradigm: Paradigm, lab: Lab) -> dict[str, Any]:
    """How a paradigm was run, for the record."""
    entry = {"budget": options.budget, "seed": options.seed, "settings": asdict(options.settings[paradigm.name])}
    for name, source in (options.data or {}).items():
        if name in paradigm.data or (name == "prompts" and paradigm.name in options.reworded):
            entry[name] = os.fspath(source) if isinstance(source, str | os.PathLike) else f"a {type(source).__name__}"
    if lab.observer and paradigm.takes_observer:
        entry["observer"] = lab.observer.name
    if paradigm.name not in PARADIGMS:
        entry["question"] = paradigm.question
    replying = options.deployment.replying
    deployed = {"system": options.deployment.system, "thinking": replying.thinking, "reply_tokens": replying.tokens}
    entry |= {name: value for name, value in (deployed | {"request": replying.request}).items() if value}
    return entry | {"notes": sorted(lab.notes)}
