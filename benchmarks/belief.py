"""The time of `belief`'s patches, on the real model, and the memory of an audit as its trials grow, on a script."""

import argparse
import hashlib
import resource
import subprocess
import sys
import tempfile
import time

import introcheck as ic
from introcheck.paradigms.belief import PARADIGM
from introcheck.validation.scripted.believers import Believer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FEW_FACTS = {"screened": 120, "facts": 20, "contexts": 1, "examples": 3, "draws": 1, "pushed": 0, "encoder": ""}
MANY_PATCHES = {"reasoning": True, "positions": 64, "source_layers": 20, "target_stride": 1, "pushed": 0, "encoder": ""}


def speed() -> None:
    """With the settings of `standard`, on a few of its facts. The digest shows whether two versions write the same."""
    subject, started = ic.load(MODEL), time.perf_counter()
    run = ic.audit(subject, only=["belief"], config={"belief": PARADIGM.budgets["standard"] | FEW_FACTS})
    seconds, patches = time.perf_counter() - started, run.trials().query("stage == 'patches-1'")
    replies = hashlib.sha256("\n".join(patches["reply"]).encode()).hexdigest()[:12]
    print(f"{run.computed:,} trials, {len(patches):,} of them patches, in {seconds:.0f} s. The replies are {replies}.")


def memory(contexts: int) -> None:
    config = {"belief": MANY_PATCHES | {"facts": 60, "contexts": contexts}}
    with tempfile.TemporaryDirectory() as folder:
        run = ic.audit(Believer(), only=["belief"], config=config, out=folder)
    print(f"{run.computed:,} trials: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB at the peak")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--contexts", type=int, help=argparse.SUPPRESS)
    if contexts := parser.parse_args().contexts:
        memory(contexts)
    else:
        speed()
        for contexts in (1, 3):
            subprocess.run([sys.executable, __file__, "--contexts", str(contexts)], check=True)


if __name__ == "__main__":
    main()
