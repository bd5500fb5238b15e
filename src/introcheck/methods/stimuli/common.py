"""What the readers of stimuli share."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from introcheck.core.errors import InputError
from introcheck.tables import Source, Table, read_table

FOLDER = Path(__file__).parent


def read_stimulus_table(
    source: Source, roles: Mapping[str, Sequence[str]], required: Sequence[str], plain_list: str | None = None
) -> Table:
    table = read_table(source, roles, plain_list)
    require(table, roles, required)
    return table


def require(table: Table, roles: Mapping[str, Sequence[str]], required: Sequence[str]) -> None:
    for role in required:
        if role not in table:
            names = ", ".join(roles[role][:4])
            raise InputError(f"No column of {table.name} gives the {role}. {table.found} Name one of them: {names}.")


def refuse_long(table: Table, role: str, limit: int) -> None:
    if (long := table.text(role).str.len() > limit).any():
        raise table.fault(role, long.idxmax(), f"That is past the limit of {limit:,} characters. Shorten it.")
