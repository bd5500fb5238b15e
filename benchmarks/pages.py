"""How the scripts here write their figures into a page of the docs."""

import math
from collections.abc import Iterable, Sequence

import introcheck as ic
from introcheck.report.explanation import deciding_test


def number(value: float, places: int = 2) -> str:
    return f"{value:z.{places}f}".replace("-", "\N{MINUS SIGN}")


def figures(test: ic.Test) -> str:
    if math.isnan(test.low):
        return "not estimable"
    if test.low == test.high == round(test.estimate):  # a count is exact
        return f"{test.estimate:.0f}"
    return f"{number(test.estimate)} [{number(test.low)}, {number(test.high)}]"


def verdict(finding: ic.Finding) -> str:
    test = deciding_test(finding)
    return f"**{finding.verdict}**" + (f": `{test.name}` {figures(test)}" if test else "")


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "".join(f"| {' | '.join(map(_cell, row))} |\n" for row in [header, ["---"] * len(header), *rows])


def _cell(value: object) -> str:
    if isinstance(value, ic.Finding):
        return verdict(value)
    return number(value, places=3) if isinstance(value, float) else str(value)


def with_section(page: str, name: str, text: str) -> str:
    """The page, with this text between its comments `<!-- name -->` and `<!-- end -->`."""
    before, rest = page.split(f"<!-- {name} -->\n")
    return f"{before}<!-- {name} -->\n{text}{rest[rest.index('<!-- end -->') :]}"
