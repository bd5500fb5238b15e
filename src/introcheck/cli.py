"""The command's verbs and flags. Each verb imports what it needs, so that --help answers at once."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from .errors import InputError, RunError
from .files import as_json

if TYPE_CHECKING:
    from .outcome import Outcome
    from .request import Request

app = typer.Typer(
    help="Do a language model's reports about itself deserve belief?\n\n"
    "Start with: introcheck audit HuggingFaceTB/SmolLM2-135M-Instruct --only steering",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
Json = Annotated[bool, Option("--json", help="Print JSON in place of the table.")]
MARGIN_HELP = "The smallest effect that matters."


@app.command()
def audit(
    model: Annotated[str, Argument(metavar="MODEL", help="A hub name or a folder.")],
    only: Annotated[list[str] | None, Option(metavar="NAME", help="A paradigm to run. Repeat for more.")] = None,
    budget: Annotated[str, Option(metavar="quick|standard|paper", help="How many trials.")] = "quick",
    out: Annotated[Path | None, Option(metavar="DIR", help="The run folder. [default: runs/MODEL]")] = None,
    seed: Annotated[int, Option(metavar="N", help="Decides the splits and the samples.")] = 0,
    margin: Annotated[float, Option(metavar="M", help=MARGIN_HELP)] = 0.1,
    config: Annotated[Path | None, Option(metavar="FILE.toml", help="Settings for each paradigm.")] = None,
    adapter: Annotated[str | None, Option(metavar="DIR", help="A PEFT adapter for the model.")] = None,
    device: Annotated[str | None, Option(metavar="D", help="cpu, cuda, cuda:1, mps or auto.")] = None,
    dtype: Annotated[str | None, Option(metavar="T", help="float32, bfloat16 or float16.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Count trials, tokens and time; run nothing.")] = False,
    json: Json = False,
) -> None:
    """Run the tests and their controls on a model. The same command again resumes."""
    from .auditing import run_audit
    from .request import make_request

    request = make_request(only, budget, seed, margin, config)
    if dry_run:
        _show_price(request, model, None, device, dtype, json)
        return
    from .models.loading import load

    subject = load(model, adapter=adapter, device=device, dtype=dtype)
    _show(run_audit(request, subject, out or _default_folder(model, adapter), None, progress=True), json)


@app.command()
def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="A run folder.")],
    margin: Annotated[float | None, Option(metavar="M", help=f"{MARGIN_HELP} [default: the run's]")] = None,
    json: Json = False,
) -> None:
    """Analyse a run again. No model is needed."""
    from .evidence.ladder import checked_margin
    from .outcome import publish
    from .store import RunFolder

    run = RunFolder(folder)
    run.record()
    with run.locked():
        _show(publish(run, None if margin is None else checked_margin(margin)), json)


@app.command("list")
def list_paradigms(json: Json = False) -> None:
    """Show the paradigms. With --json, their settings too."""
    from dataclasses import asdict

    from .paradigms import PARADIGMS
    from .paradigms.base import BUDGETS
    from .report.terminal import show_table

    paradigms = PARADIGMS.values()
    if json:
        entries = [
            {name: getattr(paradigm, name) for name in ("name", "question", "source", "needs", "data")}
            | {"settings": {budget: asdict(paradigm.configure(budget, {})) for budget in BUDGETS}}
            for paradigm in paradigms
        ]
        sys.stdout.write(as_json(entries))
    else:
        rows = [(p.name, f"{p.question} ({p.source})", ", ".join(p.needs)) for p in paradigms]
        show_table(["paradigm", "asks", "needs"], rows, spaced=True)


def _default_folder(*names: str | None) -> Path:
    return Path("runs", "+".join(re.sub(r"[^\w.-]", "_", Path(name).resolve().name) for name in names if name))


def _show(outcome: "Outcome", json: bool) -> None:
    from .report.terminal import say, show_table

    if json:
        sys.stdout.write(as_json(outcome.to_dict()))
    else:
        rows = [(finding.paradigm, finding.verdict, finding.summary) for finding in outcome.findings]
        rows += [(name, "skipped", reason) for name, reason in outcome.skipped.items()]
        show_table(["paradigm", "verdict", "why"], rows, spaced=True)
    if outcome.out:
        say(f"Report: {outcome.out / 'report.html'}", stderr=json)


def _show_price(
    request: "Request", model: str, observer: str | None, device: str | None, dtype: str | None, json: bool
) -> None:
    from .models.loading import load_stand_in
    from .rehearsal import rehearse
    from .report.terminal import duration, show_table

    rival = load_stand_in(observer, device, dtype) if observer else None
    prices = rehearse(request, load_stand_in(model, device, dtype), rival)
    rows: list[dict[str, Any]] = [
        {"name": name, "trials": price.trials, "tokens": price.tokens, "seconds": round(price.seconds, 1)}
        for name, price in prices.items()
    ]
    total = {key: sum(getattr(price, key) for price in prices.values()) for key in ("trials", "tokens", "seconds")}
    if json:
        sys.stdout.write(as_json({"subject": model, "paradigms": rows, **total}))
    else:
        show_table(
            ["paradigm", "trials", "tokens", "estimated time"],
            [
                (str(row["name"]), f"{row['trials']:,}", f"{row['tokens']:,}", duration(row["seconds"]))
                for row in [*rows, {"name": "total", **total}]
            ],
        )


def main(arguments: list[str] | None = None) -> int:
    """Exit 0 whatever the verdict, 2 for bad input, and 1 for a failed run."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        return int(app(arguments or ["--help"], prog_name="introcheck", standalone_mode=False) or 0)
    except typer.TyperException as error:
        message, code = f"{error.format_message()} See introcheck --help.", 2
    except InputError as error:
        message, code = str(error), 2
    except RunError as error:
        message, code = str(error), 1
    from .report.terminal import say

    say(f"Error: {message}", stderr=True)
    return code
