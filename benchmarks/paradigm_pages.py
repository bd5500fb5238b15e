"""Writes the table of tests on each paradigm's page, from the controls that the paradigm declares."""

from pathlib import Path

from pages import table, with_section

from introcheck.controls.claim import Claim
from introcheck.controls.kinds import Control
from introcheck.paradigms.base import Paradigm
from introcheck.paradigms.registry import PARADIGMS

FOLDER = Path(__file__).parents[1] / "docs" / "paradigms"
HEADER = ["[rung](../statistics.md#the-ladder)", "test", "[estimate](../statistics.md#a-test)", "if it fails"]


def row(control: Control) -> list[str]:
    threshold = "" if control.threshold is None else f" Over {control.threshold:g}."
    return [control.rung, f"`{control.name}`", f"{control.described}.{threshold}", f"{control.if_failed}."]


def tests_of(claim: Claim) -> str:
    return table(HEADER, map(row, claim.tests))


def page_of(paradigm: Paradigm) -> str:
    """A page marks the place of its first claim's table with `<!-- tests 1 -->`, and so on."""
    page = (FOLDER / f"{paradigm.name}.md").read_text(encoding="utf-8")
    for number, claim in enumerate(paradigm.claims, 1):
        if f"<!-- tests {number} -->" in page:
            page = with_section(page, f"tests {number}", tests_of(claim))
    return page


def main() -> None:
    for paradigm in PARADIGMS.values():
        (FOLDER / f"{paradigm.name}.md").write_text(page_of(paradigm), encoding="utf-8")


if __name__ == "__main__":
    main()
