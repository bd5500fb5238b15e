"""Controls are combined within each wording before averaging, or two impostors would cover for each other."""

from collections.abc import Callable, Sequence

import pandas as pd

from introcheck.engine.store import Tables
from introcheck.evidence.ladder import Test
from .contrasts import over_units
from .judge import judged
from .kinds import Control, Declared, Estimate, Evidence, Specificity


def in_each(
    tag: str, stages: Sequence[str], evidence: Callable[[Tables, float], Evidence], controls: Declared
) -> Control:
    """The `controls` are judged on the rows of those `stages` that have each value of the `tag`."""

    def estimate(run: Evidence) -> Estimate | None:
        weakest = {}
        for value in run.tables[stages[0]][tag].unique():
            part = {name: rows[rows[tag] == value] for name, rows in run.tables.items() if name in stages}
            weakest[value] = _weakest(judged(controls, evidence({**run.tables, **part}, run.margin)).tests, run)
        if len(weakest) < 2:
            return None
        found = over_units(pd.concat(test.units for test in weakest.values())).interval()
        failed = [f"`{test.name}` fails under {value!r}" for value, test in weakest.items() if test.status == "fail"]
        return Estimate(
            found,
            sum(test.worst_case for test in weakest.values()) / len(weakest),
            doubt=next(iter(failed), ""),
            refutes=all(test.refutes for test in weakest.values()),
            required=bool(failed) or not found.estimate > run.margin,  # otherwise the controls themselves decide
        )

    return Specificity(
        f"every-{tag}",
        estimate,
        f"What the strongest control leaves under each {tag}, averaged over the {tag}s",
        f"Under each {tag} some control explains the reports, though not the same one under all",
        trials=stages,
    )


def _weakest(tests: Sequence[Test], run: Evidence) -> Test:
    """A control that need not pass counts only where it fails, and has not failed over all the rows already."""
    newly_failed = [test for test in tests if test.status == "fail" != run.tests[test.name].status]
    return min([*(test for test in tests if test.required), *newly_failed], key=lambda test: test.estimate)
