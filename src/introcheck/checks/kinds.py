"""Which kind a table is, by the roles that it has."""

import shlex
from collections.abc import Callable, Collection, Sequence

from introcheck.core.errors import InputError
from introcheck.tables import Table
from . import KINDS
from .base import Kind

Propose = Callable[[Sequence[Kind]], tuple[str, str]]  # one of those kinds and a whole command, or two blanks
ROLES = list(dict.fromkeys(role for kind in KINDS.values() for role in kind.roles))


def kind_of(table: Table, named: Collection[str], given: str | None, propose: Propose) -> Kind:
    """`named` has the roles that the user gave flags for."""
    candidates = [KINDS[given]] if given else list(KINDS.values())
    fitting = [kind for kind in candidates if set(named) <= set(kind.roles)]
    if not fitting:
        roles = "; ".join(f"{kind.name} takes {', '.join(kind.roles)}" for kind in candidates)
        raise InputError(f"The roles given to --map do not belong to one kind of table: {roles}.")
    lacking = {kind.name: [role for role in kind.required if role not in table] for kind in fitting}
    complete = [kind for kind in fitting if not lacking[kind.name]]
    first = [kind.name for kind in complete if kind.gives_way == min(each.gives_way for each in complete)]
    if len(first) > 1:
        raise InputError(f"The columns fit both {' and '.join(first)}. Choose one, as in --kind {first[0]}.")
    if first:
        return KINDS[first[0]]
    proposed, command = propose(fitting)
    closeness = {
        kind.name: sum(2 if role in kind.required else 1 for role in kind.roles if role in table) / len(kind.required)
        for kind in fitting
    }
    nearest = [proposed] if proposed else [name for name in lacking if closeness[name] == max(closeness.values())]
    remedies = [
        f"for {name}, add " + " ".join(f"--map {shlex.quote(role)}=COLUMN" for role in lacking[name])
        for name in nearest
    ]
    remedy = f"Name it: {'; '.join(remedies)}." + (f" This reading fits: {command}" if proposed else "")
    raise InputError(f"A role has no column in {table.name}. {table.found} {remedy}")
