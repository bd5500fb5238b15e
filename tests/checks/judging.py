"""A table's one finding, with its tests by name."""

import introcheck as ic


def judged(table, **options):
    (finding,) = ic.check(table, **options).findings
    return finding, {test.name: test for test in finding.tests}
