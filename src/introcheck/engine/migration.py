"""A run's record as today's code needs it, whichever release wrote it."""

from collections.abc import Mapping
from typing import Any

from introcheck.core.secrets import REQUEST, withheld

# What releases up to 1b0db82 got wrong, and scoring again cannot mend.
GRADES = "an earlier release graded its answers too kindly, which the same audit mends"
BOUNDS = "an earlier release misread some of the server's replies, which the same audit mends"
STACKED = "an earlier release left its fine-tunes switched off over the subject's adapter"
FINE_TUNING = ("circuit", "self-prediction", "self-description", "preferences", "autoencoder", "introspection-adapter")


def migrated(record: dict[str, Any]) -> dict[str, Any]:
    for name, entry in record["paradigms"].items():
        entry.setdefault("margin", record["settings"]["margin"])
        if REQUEST in entry:
            entry[REQUEST] = withheld(entry[REQUEST], (REQUEST,))
        if flaw := _flaw(name, entry, record["subject"]):
            entry["flaw"] = flaw
    return record


def _flaw(paradigm: str, entry: Mapping[str, Any], subject: Mapping[str, Any]) -> str:
    if "budget" not in entry or "drawn-looks" in entry["tables"]:  # a checked table, or an audit of a later release
        return ""
    if subject.get("adapter") and (paradigm in FINE_TUNING or entry["settings"].get("report") == "trained-p-ik"):
        return STACKED
    if "base_url" in subject:
        return BOUNDS
    return GRADES if paradigm == "confidence" and "frozen-finding" not in entry["tables"] else ""
