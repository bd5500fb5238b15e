"""The sizes at which a folder's run was analysed, and the setting that would make it large enough."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import pandas as pd

from introcheck.engine.growth import LOOKS, SIZES, Growth
from introcheck.engine.store import Tables
from introcheck.evidence.findings import Finding
from introcheck.evidence.ladder import Test
from introcheck.evidence.looks import spent_at, widening


def size_tables(growth: Growth, settings: Any) -> Tables:
    """All that a later run reads back. Each set of sizes that was not analysed before is another look."""
    now = {name: size.used + size.besides for name, size in sorted(growth.sizes.items())}
    seen = [json.loads(each) for each in growth.past[LOOKS]["sizes"]] if LOOKS in growth.past else []
    if now not in seen:
        seen.append(now)
    alike = [each for each in seen if each.keys() == now.keys()]  # another design of the paradigm has other units
    numbers = [alike.index(each) + 1 if each == now else 0 for each in seen]
    sizes = [asdict(size) | {"value": getattr(settings, name, size.used)} for name, size in growth.sizes.items()]
    looks = pd.DataFrame({"sizes": list(map(json.dumps, seen)), "number": numbers})
    return {**growth.tables, LOOKS: looks, SIZES: pd.DataFrame(sizes)} if sizes else growth.tables


def size_number(tables: Tables) -> int:
    """1 for the first size at which the folder's run was analysed, 2 for the second, and so on."""
    return int(tables[LOOKS]["number"].max()) if LOOKS in tables else 1


def with_advice(finding: Finding, tables: Tables, spends: float) -> Finding:
    """`more_units` allows for the next look's wider intervals, where this one `spends` that share."""
    if SIZES not in tables:
        return finding
    wider = widening(spends, spent_at(len(tables[LOOKS]) + 1))
    tests = [replace(test, widening=wider) for test in finding.tests]
    sizes = list(tables[SIZES].itertuples())
    advice = {test.name: _advice(finding.paradigm, test, sizes) for test in tests if test.more_units}
    return replace(finding, tests=tests, to_grow={name: text for name, text in advice.items() if text})


def size_behind(test: str, sizes: Sequence[Any]) -> Any:
    """The `Size` that counts this test's units, or None."""
    own = [size for size in sizes if re.fullmatch(size.tests, test)] or [size for size in sizes if not size.tests]
    return next(iter(own), None)


def _advice(paradigm: str, test: Test, sizes: Sequence[Any]) -> str:
    if (size := size_behind(test.name, sizes)) is None:
        return ""
    more = math.ceil(size.used * (test.more_units or 0) / test.n)  # not every unit that is asked is usable
    wanted, steps = size.used + size.besides + more, []
    if pd.notna(size.spare) and more > size.spare:
        given = f"give {more - int(size.spare):,} more {size.data} with --data"
        steps.append(f"raise {size.cap}" if size.cap else given)
    if wanted > size.value:
        steps.append(f"set {size.setting} = {wanted} under [{paradigm}] in --config")
    return f"{' and '.join(steps)}, then run again{', which trains anew' if size.retrains else ''}"
