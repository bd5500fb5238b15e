"""Short tables for the terminal. Users' and models' text is never read as markup or control codes."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from introcheck.core.errors import printable
from .text import cell


def say(text: str, stderr: bool = False) -> None:
    Console(stderr=stderr, soft_wrap=True).print(Text(printable(text)))


def say_if_kept(kept: Path | None) -> None:
    if kept:
        say(f"A finding or a file changed. What was replaced is kept in {kept}.", stderr=True)


def show_table(header: Iterable[object], rows: Iterable[Sequence[object]], spaced: bool = False) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, leading=int(spaced))
    for name in header:
        table.add_column(Text(printable(str(name))), overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell(value))) for value in row))
    Console().print(table, "")
