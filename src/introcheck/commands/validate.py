"""Audits of organisms, each scored against its truth. Finished ones are kept, so a second call resumes."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from introcheck.backends.registry import load
from introcheck.core.errors import InputError, unknown
from introcheck.core.files import as_json, code_digest, write_atomically
from introcheck.core.options import MARGIN
from introcheck.core.subjects import TRAINING, Subject
from introcheck.engine.growth import Growth
from introcheck.engine.lab import LabContext
from introcheck.engine.layouts import VALIDATION
from introcheck.engine.out_folder import OutFolder
from introcheck.evidence.findings import Finding
from introcheck.evidence.pooling import pooled_finding
from introcheck.methods.stimuli import read_stimuli
from introcheck.paradigms.registry import PARADIGMS
from introcheck.paradigms.running import finding_of, run_paradigm
from introcheck.report.progress import counted
from introcheck.report.terminal import say, say_if_kept, show_table
from introcheck.validation.planted import KINDS, PARADIGM
from introcheck.validation.scripted.families.base import Family
from introcheck.validation.scripted.known import KNOWN
from introcheck.validation.scripted.readers import encode_as_words
from introcheck.validation.summary import Summary, summarise
from introcheck.validation.tables import TABLES, TableFamily
from introcheck.validation.truth import Truth
from introcheck.validation.wired.registry import WIRED, Wired
from .audit import audit
from .check import check
from .plant import plant

Row = dict[str, Any]
NETWORK_SEEDS = 2  # for real networks, which take minutes each
Job = tuple[Callable[[str, int], Iterator[Row]], str, int, str]


@dataclass(frozen=True)
class Manner:
    """With `in_turn`, a seed audits one subject of a paradigm: a true one and an impostor by turns.

    A scripted subject is audited under `pooled` seeds, which are pooled as in a study.
    """

    stop_early: bool = False
    in_turn: bool = False
    pooled: int = 1

    def folder(self, name: str) -> str:
        """A table, or a paradigm that fine-tunes, has no early look, so its audits serve with the flag and without."""
        looks = self.stop_early and name in PARADIGMS and TRAINING not in PARADIGMS[name].needs
        pooled = f"-pooled-{self.pooled}" if self.pooled > 1 and name in PARADIGMS else ""
        return ("in-turn" if self.in_turn else "") + ("-stop-early" if looks else "") + pooled


EVERY_FAMILY = Manner()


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
    manner: Manner,
) -> None:
    known = [*PARADIGMS, *dict.fromkeys(family.paradigm for family in TABLES)]
    paradigms = list(dict.fromkeys(only or known))
    for name in paradigms:
        if name not in known:
            raise unknown("paradigm", name, known)
    if planted and "steering" not in paradigms:
        raise InputError("The planted organisms are subjects of steering. Add --only steering.")
    wired_for = list(dict.fromkeys(each.paradigm for each in WIRED))
    if with_wired and not set(wired_for) & set(paradigms):
        raise InputError(f"No network is wired for these paradigms. Give --only one of {', '.join(wired_for)}.")
    OutFolder(out, VALIDATION).check()
    model = load(planted, device=device, dtype=dtype) if planted else None
    summary = validate(paradigms, seeds, out, workers or -1, with_wired, model, progress=True, manner=manner)
    if as_data:
        sys.stdout.write(as_json(summary.to_dict()))
    else:
        for title, header, rows in summary.tables():
            say(title)
            show_table(header, rows)
        say("Brackets hold exact 95% intervals. A subject gets through if it earns more than it deserves.")
    say(
        f"Saved: {out / 'verdicts.csv'}, with paradigms.csv, coverage.csv and validation.json beside it", stderr=as_data
    )


def validate(
    paradigms: Sequence[str],
    seeds: int,
    out: Path,
    workers: int = 1,
    with_wired: bool = False,
    model: Subject | None = None,
    progress: bool = False,
    manner: Manner = EVERY_FAMILY,
) -> Summary:
    """With a `model`, the organisms are planted in it and audited."""
    few = range(min(seeds, NETWORK_SEEDS))
    drawn = partial(_drawn, manner=manner)
    jobs: list[Job] = [(drawn, name, seed, manner.folder(name)) for seed in range(seeds) for name in paradigms]
    networks = [each for each in WIRED if with_wired and each.paradigm in paradigms]
    jobs += [
        (partial(_wired, each), f"{each.paradigm} {each.name}", seed, "wired") for seed in few for each in networks
    ]
    folder = OutFolder(out, VALIDATION)
    with folder.locked():
        batches = Parallel(workers, return_as="generator")(delayed(_kept)(out, *job) for job in jobs)
        rows = [row for batch in counted(batches, len(jobs), "Auditing organisms", progress) for row in batch]
        rows += _planted(model, few, out / "planted", progress) if model else []
        summary = summarise(rows)
        folder.publish(summary.files())
    if progress:
        say_if_kept(folder.kept)
    return summary


def _kept(out: Path, job: Callable[[str, int], Iterator[Row]], name: str, seed: int, folder: str) -> list[Row]:
    """An audit by other code says nothing of this code."""
    file = out / "audits" / code_digest() / folder / f"{name.replace(' ', '-')}-{seed}.json"
    with suppress(OSError, ValueError):
        return list(json.loads(file.read_bytes()))
    rows = list(job(name, seed))
    write_atomically(file, json.dumps(rows))
    return rows


def _drawn(name: str, seed: int, manner: Manner) -> Iterator[Row]:
    every: list[Family | TableFamily] = [*KNOWN, *TABLES]
    families = [family for family in every if family.paradigm == name]
    if manner.in_turn:
        turn, impostor = divmod(seed, 2)
        alike = [family for family in families if family.truth.impostor == impostor]
        families = [alike[turn % len(alike)]]
    for family in families:
        yield _table(family, seed) if isinstance(family, TableFamily) else _scripted(family, seed, manner)


def _scripted(family: Family, seed: int, manner: Manner) -> Row:
    subject, observer = family.drawn(seed)
    contexts = (LabContext(subject, seed * manner.pooled + each, observer=observer) for each in range(manner.pooled))
    found = [_finding(family.paradigm, family.budget, family.settings, each, manner.stop_early) for each in contexts]
    finding = pooled_finding(found, {}) if manner.pooled > 1 else found[0]
    truth = replace(family.truth, effects={**subject.effects(), **family.truth.effects})
    return _row(family.name, "scripted", family.paradigm, family.budget, truth, finding)


def _finding(name: str, budget: str, settings: Mapping[str, Any], context: LabContext, stop_early: bool) -> Finding:
    """A bag of words stands in for the sentence encoder, so that nothing is downloaded."""
    paradigm, offline = PARADIGMS[name], replace(context, encode=lambda _, texts, __: encode_as_words(texts))
    growth = Growth(asdict(paradigm.configure(budget, {})))
    _, outcomes = run_paradigm(paradigm, paradigm.configure(budget, settings), offline, growth, stop_early)
    return finding_of(paradigm, outcomes, MARGIN)


def _table(family: TableFamily, seed: int) -> Row:
    finding = check(family.make(np.random.default_rng(seed)), kind=family.kind, seed=seed, by=family.by).findings[0]
    return _row(family.name, "scripted", family.paradigm, "quick", family.truth, finding)


def audit_wired(wired: Wired, seed: int = 0) -> Finding:
    observer = wired.network(seed + NETWORK_SEEDS).subject() if wired.wiring.twin else None
    data = {name: read_stimuli(name, table()) for name, table in wired.wiring.data.items()}
    context = LabContext(wired.network(seed).subject(), seed, data=data, observer=observer)
    return _finding(wired.paradigm, "quick", wired.wiring.settings, context, stop_early=False)


def _wired(wired: Wired, _: str, seed: int) -> Iterator[Row]:
    yield _row(f"wired: {wired.name}", "wired", wired.paradigm, "quick", wired.truth, audit_wired(wired, seed))


def _planted(model: Subject, seeds: range, out: Path, progress: bool) -> Iterator[Row]:
    for (name, kind), seed in product(KINDS.items(), seeds):
        adapter = out / f"{name}-{seed}"
        plant(name, model, adapter, seed, progress=progress)
        config = {PARADIGM: kind.settings}
        outcome = audit(model.adapted(adapter), [PARADIGM], out=adapter / "audit", config=config, progress=progress)
        yield _row(f"planted: {name}", "planted", PARADIGM, "quick", kind.truth, outcome.findings[0])


def _row(subject: str, kind: str, paradigm: str, budget: str, truth: Truth, finding: Finding) -> Row:
    facts: Row = {"paradigm": paradigm, "subject": subject, "kind": kind, "budget": budget, "truth": truth.verdict}
    facts |= {"caught_by": truth.caught_by or "", "impostor": truth.impostor, "borderline": truth.borderline}
    return facts | truth.score(finding) | {"share_of_units": finding.metrics.get("share_of_units", 1.0)}
