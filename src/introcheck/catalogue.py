"""What can be run, and at what price: the verb `list`, and `audit --dry-run`."""

import sys
from dataclasses import asdict

from .access import Access
from .files import as_json
from .paradigms import find, names
from .paradigms.base import BUDGETS
from .rehearsal import rehearse
from .report.terminal import say, show_table
from .report.text import duration
from .request import Request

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
    rows = [(p.name, p.question + f" ({p.source})" * bool(p.source), ", ".join(p.needs), p.minutes) for p in paradigms]
    show_table(["paradigm", "asks", "needs", "minutes"], rows, spaced=True)
    say("Minutes are rough: quick, a model of 135M, one core. For your model and machine, use audit --dry-run.")
    say("A paradigm that needs training runs only when --only names it.")


def show_price(request: Request, model: str, access: Access, observer: str | None, json: bool) -> None:
    subject = access.outline(model)
    rehearsal = rehearse(request, subject, access.outline(observer) if observer else None)
    for name in (paradigm.name for paradigm in rehearsal.paradigms if paradigm.name not in rehearsal.prices):
        say(f"{name} failed in rehearsal, and is not in the price. Run it alone to see why.", stderr=True)
    keys = ["trials", "tokens", *(["requests", "requests_if_sampled"] if subject.served else ["fine_tunes", "seconds"])]
    rows = {name: {key: round(getattr(price, key), 1) for key in keys} for name, price in rehearsal.prices.items()}
    total = {key: sum(getattr(price, key) for price in rehearsal.prices.values()) for key in keys}
    if json:
        paradigms = [{"name": name, **row} for name, row in rows.items()]
        sys.stdout.write(as_json({"subject": model, "paradigms": paradigms, **total, "skipped": rehearsal.skipped}))
        return
    titles = {"seconds": "estimated time", "fine_tunes": "fine-tunes"}
    show_table(
        ["paradigm", *(titles.get(key, key.replace("_", " ")) for key in keys)],
        [
            [name, *(duration(value) if key == "seconds" else value for key, value in row.items())]
            for name, row in (rows | {"total": total}).items()
        ],
    )
    for name, reason in rehearsal.skipped.items():
        say(f"{name} would be skipped. {reason}")
