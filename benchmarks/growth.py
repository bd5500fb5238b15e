"""How often a run errs if it grows for as long as its test is undecided. For docs/statistics.md."""

from collections.abc import Callable

import numpy as np

import introcheck as ic
from introcheck.core.options import MARGIN
from introcheck.evidence.intervals import spending
from introcheck.evidence.looks import spent_at

RUNS = 10_000
SIZES = (16, 24, 36, 54, 80, 120, 180, 256)


def last_status(values: np.ndarray, spends: Callable[[int], float]) -> str:
    for look, size in enumerate(SIZES, 1):
        with spending(spends(look)):
            test = ic.Test("effect", "accuracy", ic.mean_interval(values[:size], least=-1), MARGIN, "", "")
        if test.status != "inconclusive":
            break
    return test.status


def main() -> None:
    for truth, wrong in ((0.0, "pass"), (MARGIN, "fail")):
        runs = np.where(np.random.default_rng(0).random((RUNS, max(SIZES))) < (1 + truth) / 2, 1.0, -1.0)
        for name, spends in (("widened", spent_at), ("95% at every look", lambda _: 1.0)):
            share = np.mean([last_status(values, spends) == wrong for values in runs])
            print(f"True effect {truth:g}, intervals {name}: {share:.1%} {wrong}", flush=True)


if __name__ == "__main__":
    main()
