"""Puts the introspection adapter that an audit trained on a user's own fine-tune."""

import sys
from pathlib import Path
from typing import Any

import numpy as np

from introcheck.core.files import as_json
from introcheck.paradigms.introspection_adapter import reports
from introcheck.paradigms.introspection_adapter.family import BEHAVIOURS
from introcheck.paradigms.introspection_adapter.scoring import KEPT
from introcheck.report.terminal import say, show_table
from .readers import Trained


def describe(run: Trained, fine_tune: Path) -> dict[str, Any]:
    """What a fine-tune of the audited model says of itself, with the shared adapter on."""
    noted, adapter = run.kept("introspection-adapter", KEPT)
    lab = run.lab("introspection-adapter", run.fine_tuned(fine_tune).adapted(adapter))
    logprobs = reports.mean_logprobs(reports.ask(lab))
    log_ratios, said = logprobs - noted["of_shams"], reports.read(logprobs[None], noted["of_shams"]).iloc[0]
    return {
        "answered": bool(said["answered"]),
        "behaviour": said["names"] if said["answered"] and said["claims"] else None,
        "descriptions": [
            {"behaviour": name if name in BEHAVIOURS else None, "probability": float(np.exp(own)), "rise": float(ratio)}
            for name, own, ratio in zip(reports.NAMES, logprobs, log_ratios, strict=True)
        ],
    }


def show_description(run: Trained, adapter: Path, json: bool) -> None:
    found = describe(run, adapter)
    if json:
        sys.stdout.write(as_json(found))
        return
    rows = [(each["behaviour"] or "none", each["probability"], each["rise"]) for each in found["descriptions"]]
    show_table(["behaviour", "probability", "log rise over shams"], rows)
    say(f"It claims: {found['behaviour'] or 'none'}." if found["answered"] else "It gives none of these answers.")
    say("Only these behaviours can be named, so this clears no model. The run's report says how often it is right.")
