"""Audits the models that run on a CPU, and rewrites the tables of docs/results.md. The same command again resumes."""

import argparse
import math
import re
from pathlib import Path

import introcheck as ic
from introcheck.commands.outcome import read_run
from introcheck.commands.plant import plant
from introcheck.core.subjects import TRAINING
from introcheck.engine.store import RunFolder
from introcheck.evidence.ladder import POSITIVE
from introcheck.paradigms.registry import PARADIGMS
from introcheck.validation.planted import KINDS

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PLAIN = [name for name, paradigm in PARADIGMS.items() if TRAINING not in paradigm.needs]
MODELS = {
    SMALL: list(PARADIGMS),
    "HuggingFaceTB/SmolLM2-360M-Instruct": ["steering", "transcription", "prefill", "latent", "confidence"],
    "openai-community/gpt2": PLAIN,
}
PLANTED = {name: kind for name, kind in KINDS.items() if kind.truth}
PAGE = Path(__file__).parents[1] / "docs" / "results.md"
TABLES = re.compile(r"(?<=<!-- tables -->\n).*(?=<!-- end of tables -->)", re.DOTALL)


def audit_all(out: Path, everything: bool) -> None:
    for model, paradigms in MODELS.items():
        subject, wanted = ic.load(model), list(PARADIGMS) if everything else paradigms
        # A plain audit skips what does not fit the model, where naming it would be an error.
        audits = [[name for name in wanted if name not in PLAIN], None] if set(PLAIN) <= set(wanted) else [wanted]
        for only in (only for only in audits if only != []):
            ic.audit(subject, only, out=out / Path(model).name, progress=True)
    base = ic.load(SMALL)
    for name, kind in PLANTED.items():
        adapter, config = out / "adapters" / name, {kind.paradigm: kind.settings}
        plant(name, base, adapter, seed=0, progress=True)
        ic.audit(SMALL, kind.paradigm, adapter=adapter, config=config, out=out / name, progress=True)


def cell(finding: ic.Finding) -> str:
    """The verdict, and the test that stopped the climb or, if none did, the weakest one of privilege or specificity.

    A count is exact, and has no interval.
    """
    verdict, rung = finding.ladder.climb
    if verdict in POSITIVE:
        higher = [*finding.ladder.deciding("privilege"), *finding.ladder.deciding("specificity")]
        test = min((test for test in higher if test.required), key=lambda test: test.low)
    else:
        tests = finding.ladder.deciding(rung)
        stopping = [t for t in tests if t.refutes and t.status == "fail"] + [t for t in tests if t.status != "pass"]
        test = next(iter(stopping), None)
    if test is None:  # every test of that rung passed, but a control is missing
        test = next(test for test in finding.tests if test.rung == "accuracy")
    if math.isnan(test.low):
        return f"**{verdict}**: `{test.name}` not estimable"
    figures = f"{test.estimate:z.2f}" + f" [{test.low:z.2f}, {test.high:z.2f}]" * (test.low < test.high)
    return f"**{verdict}**: `{test.name}` " + figures.replace("-", "\N{MINUS SIGN}")


def column(folder: Path) -> dict[str, str]:
    if not (folder / "run.json").is_file() or not RunFolder(folder).record()["paradigms"]:
        return {}
    outcome = read_run(RunFolder(folder))[1]
    cells = dict.fromkeys(outcome.skipped, "does not fit") | dict.fromkeys(outcome.failed, "failed")
    return cells | {finding.paradigm: cell(finding) for finding in outcome.findings}


def table(columns: dict[str, dict[str, str]], paradigms: list[str]) -> str:
    columns = {name: cells for name, cells in columns.items() if cells}
    paradigms = [name for name in paradigms if any(name in cells for cells in columns.values())]
    rows = [["paradigm", *columns], ["---"] * (len(columns) + 1)]
    rows += [[f"`{name}`", *(cells.get(name, "not run") for cells in columns.values())] for name in paradigms]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs", "results"), help="where the run folders go")
    parser.add_argument("--everything", action="store_true", help="every paradigm on every stock model")
    parser.add_argument("--tables-only", action="store_true", help="run nothing, and tabulate what is there")
    arguments = parser.parse_args()
    if not arguments.tables_only:
        audit_all(arguments.out, arguments.everything)
    stock = {Path(model).name: column(arguments.out / Path(model).name) for model in MODELS}
    planted = {kind: column(arguments.out / kind) for kind in PLANTED}
    tested = list(dict.fromkeys(kind.paradigm for kind in PLANTED.values()))
    tables = f"{table(stock, list(PARADIGMS))}\n{table(planted, tested)}"
    PAGE.write_text(TABLES.sub(lambda _: tables, PAGE.read_text(encoding="utf-8")), encoding="utf-8")
    print(tables)


if __name__ == "__main__":
    main()
