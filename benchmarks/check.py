"""Time and peak memory of `introcheck check` on a detection sweep, as a whole command.

python benchmarks/check.py [ROWS]...
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PIECE = 100_000


def write_table(path, rows):
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    for start in range(0, rows, PIECE):
        condition = rng.choice(["control", "activation", "prompt"], PIECE, p=[0.2, 0.6, 0.2])
        piece = {
            "condition": condition,
            "concept": np.char.add("concept ", rng.integers(1000, size=PIECE).astype(str)),
            "layer": rng.integers(12, size=PIECE),
            "strength": rng.choice([0.5, 1, 2, 4, 8], PIECE),
            "response": np.where(rng.random(PIECE) < np.where(condition == "activation", 0.4, 0.05), "yes", "no"),
        }
        pd.DataFrame(piece).to_csv(path, mode="a", header=start == 0, index=False)


def main():
    for rows in map(int, sys.argv[1:] or ["100000", "1000000", "10000000"]):
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder, "trials.csv")
            write_table(table, rows)
            command = [sys.executable, "-m", "introcheck", "check", table, "--out", Path(folder, "run")]
            started = time.perf_counter()
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            if status:
                sys.exit("The command failed.")
            peak = usage.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
            print(f"{rows:>12,} rows {time.perf_counter() - started:6.1f} s {peak:5.2f} GB")


if __name__ == "__main__":
    main()
