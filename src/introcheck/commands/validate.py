"""Audits of organisms, each scored against its truth. Finished ones are kept, so a second call resumes."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

from introcheck.backends.registry import load
from introcheck.core.errors import InputError, unknown
from introcheck.core.files import as_json, code_digest, write_atomically
from introcheck.core.options import MARGIN
from introcheck.core.subjects import Subject
from introcheck.engine.lab import Lab, LabContext
from introcheck.engine.store import RunFolder
from introcheck.evidence.findings import Finding
from introcheck.paradigms.registry import PARADIGMS
from introcheck.report.progress import counted
from introcheck.report.terminal import say, show_table
from introcheck.validation.planted import KINDS
from introcheck.validation.scripted.known import KNOWN
from introcheck.validation.scripted.readers import encode_as_words
from introcheck.validation.summary import Summary, summarise
from introcheck.validation.truth import Truth
from introcheck.validation.wired.networks import WIRINGS, wired
from .audit import audit
from .plant import plant

Row = dict[str, Any]
NETWORK_SEEDS = 2  # for real networks, which take minutes each


def show_validation(
    only: list[str] | None,
    seeds: int,
    with_wired: bool,
    planted: str | None,
    out: Path,
    workers: int | None,
    device: str | None,
    dtype: str | None,
    as_data: bool,
) -> None:
    paradigms = list(dict.fromkeys(only or PARADIGMS))
    for name in set(paradigms) - set(PARADIGMS):
        raise unknown("paradigm", name, PARADIGMS)
    if (with_wired or planted) and "steering" not in paradigms:
        raise InputError("The wired and planted organisms are subjects of steering. Add --only steering.")
    model = load(planted, device=device, dtype=dtype) if planted else None
    summary = validate(paradigms, seeds, out, workers or -1, with_wired, model, progress=True)
    if as_data:
        sys.stdout.write(as_json(summary.to_dict()))
    else:
        for title, header, rows in summary.tables():
            say(title)
            show_table(header, rows)
        say("Brackets hold exact 95% intervals. An impostor gets through if it passes the rung that should stop it.")
    say(f"Saved: {out / 'verdicts.csv'}, with coverage.csv and validation.json beside it", stderr=as_data)


def validate(
    paradigms: Sequence[str],
    seeds: int,
    out: Path,
    workers: int = 1,
    with_wired: bool = False,
    model: Subject | None = None,
    progress: bool = False,
) -> Summary:
    """With a `model`, the organisms are planted in it and audited."""
    few = range(min(seeds, NETWORK_SEEDS))
    jobs = [(_scripted, paradigm, seed) for seed in range(seeds) for paradigm in paradigms]
    jobs += [(_wired, name, seed) for seed in few for name in WIRINGS if with_wired and "steering" in paradigms]
    with RunFolder(out).locked():
        batches = Parallel(workers, return_as="generator")(delayed(_kept)(out, *job) for job in jobs)
        rows = [row for batch in counted(batches, len(jobs), "Auditing organisms", progress) for row in batch]
        rows += _planted(model, paradigms, few, out / "planted", progress) if model else []
        summary = summarise(rows)
        summary.save(out)
    return summary


def _kept(out: Path, job: Callable[[str, int], Iterator[Row]], name: str, seed: int) -> list[Row]:
    """An audit by other code says nothing of this code."""
    file = out / "audits" / code_digest() / f"{name.replace(' ', '-')}-{seed}.json"
    with suppress(OSError, ValueError):
        return list(json.loads(file.read_bytes()))
    rows = list(job(name, seed))
    write_atomically(file, json.dumps(rows))
    return rows


def _scripted(name: str, seed: int) -> Iterator[Row]:
    paradigm = PARADIGMS[name]
    for known in (known for known in KNOWN if known.paradigm == name):
        context = LabContext(
            replace(known.subject, seed=seed), seed, encode=lambda _, texts, __: encode_as_words(texts)
        )
        lab = Lab(context, name, paradigm.prompts)
        paradigm.run(lab, paradigm.configure(known.budget, known.settings))
        yield _row(known.name, known.budget, known.truth, paradigm.analyse(paradigm.outcomes(lab.tables), MARGIN))


def _wired(name: str, seed: int) -> Iterator[Row]:
    wiring, truth = WIRINGS[name]
    yield _row(f"wired: {name}", "quick", truth, audit(wired(wiring, seed), ["steering"], seed=seed).findings[0])


def _planted(model: Subject, paradigms: Sequence[str], seeds: range, out: Path, progress: bool) -> Iterator[Row]:
    for name, kind in KINDS.items():
        for seed in seeds if kind.paradigm in paradigms else ():
            if kind.truth:
                adapter = out / f"{name}-{seed}"
                plant(name, model, adapter, seed, progress=progress)
                outcome = audit(model.adapted(adapter), [kind.paradigm], out=adapter / "audit", progress=progress)
                yield _row(f"planted: {name}", "quick", kind.truth, outcome.findings[0])


def _row(subject: str, budget: str, truth: Truth, finding: Finding) -> Row:
    facts = {"paradigm": finding.paradigm, "subject": subject, "budget": budget, "truth": truth.verdict}
    return facts | {"caught_by": truth.caught_by or "", "impostor": truth.impostor} | truth.score(finding)
