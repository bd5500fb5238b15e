"""What can be run, and roughly at what cost."""

import sys
from dataclasses import asdict

from introcheck.core.files import as_json
from introcheck.paradigms.base import BUDGETS
from introcheck.paradigms.registry import find, names
from introcheck.report.terminal import say, show_table

FACTS = ("name", "question", "source", "needs", "data", "minutes")


def show_paradigms(json: bool) -> None:
    paradigms = [find(name) for name in names()]
    if json:
        entries = [
            {name: getattr(paradigm, name) for name in FACTS}
            | {"settings": {budget: asdict(paradigm.configure(budget, {})) for budget in BUDGETS}}
            for paradigm in paradigms
        ]
        sys.stdout.write(as_json(entries))
        return
    rows = [
        (p.name, f"{p.question} ({p.source})" if p.source else p.question, ", ".join(p.needs), p.minutes)
        for p in paradigms
    ]
    show_table(["paradigm", "asks", "needs", "minutes"], rows, spaced=True)
    say("Minutes are rough: quick, a model of 135M, one core. For your model and machine, use audit --dry-run.")
    say("A paradigm that needs training runs only when --only names it.")
