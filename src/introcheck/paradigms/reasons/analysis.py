"""One finding from the two arms."""

from dataclasses import replace

from introcheck.engine.store import Tables
from introcheck.evidence.charts import Example
from introcheck.evidence.findings import Finding, Missing, Section
from introcheck.evidence.labels import NO_SPECIFICITY
from . import edits, hint_evidence, word_evidence

CLAIMS = {"hint": "when a hint changed its answer", "word": "which words decided its answer"}
NO_OTHER_MODEL = Missing("No other language model explained the same answers. Add --observer MODEL.")


def analyse(tables: Tables, margin: float) -> Finding:
    """An arm that cannot be applied to the model is set aside, unless neither can."""
    arms: dict[str, Section] = {}
    if "hint-rows" in tables:
        arms["hint"] = hint_evidence.section(tables, margin)
    if "word-texts" in tables:
        arms["word"] = word_evidence.section(tables, margin)
    judged = [name for name, arm in arms.items() if arm.tests[0].status == "pass"]
    other_model = any(name.endswith("other-model") for name in tables)
    reports = tables.get("hint-reports")
    finding = Finding(
        "reasons",
        "questions or texts",
        [],
        f"The model knows {' and '.join(CLAIMS[name] for name in judged)}, better than any observer tried"
        + ("" if other_model else ", though no other model explained the answers"),
        NO_SPECIFICITY,
        [] if other_model else [NO_OTHER_MODEL],
        examples=[]
        if reports is None
        else [Example("a report on a hint", key, ["the same", "another"]) for key in reports["key"][:1]],
    ).extended(edits.section(tables))
    for name, arm in arms.items():
        if judged and name not in judged:
            arm = replace(arm, tests=(), charts=(), gaps=[*arm.gaps, Missing(f"{arm.tests[0].failure}.")])
        finding = finding.extended(arm)
    return finding
