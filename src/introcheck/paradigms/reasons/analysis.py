"""One finding from the two arms."""

from dataclasses import replace

from introcheck.engine.store import Tables
from introcheck.evidence.charts import Example
from introcheck.evidence.findings import Finding, Missing, Section
from introcheck.evidence.labels import NO_SPECIFICITY
from introcheck.evidence.ladder import Ladder
from . import edits, hint_evidence, word_evidence

ARMS = {"hint": (hint_evidence, "hint-rows"), "word": (word_evidence, "word-texts")}  # each with its first table
CLAIMS = {"hint": "when a hint changed its answer", "word": "which words decided its answer"}
NO_OTHER_MODEL = Missing(
    "No other language model explained the same answers. Add --observer MODEL, for a crossed test."
)
KEY_TELLS = (
    "The answer key alone nearly tells which hints decided, which leaves a report on them little to add. "
    "Give harder questions, of which the model gets more wrong."
)


def analyse(tables: Tables, margin: float) -> Finding:
    """An arm that cannot be applied to the model is set aside, unless neither can."""
    modules = {name: module for name, (module, table) in ARMS.items() if table in tables}
    arms = {name: module.section(tables, margin) for name, module in modules.items()}
    plain = {name: test for name, module in modules.items() if (test := module.plain_sight(tables))}
    gates = {
        name: Ladder([*arm.tests, *([plain[name]] if name in plain else [])], {}).deciding("valid")
        for name, arm in arms.items()
    }
    judged = [name for name, tests in gates.items() if all(test.status == "pass" for test in tests)]
    in_plain_sight = [test for name, test in plain.items() if name in judged or not judged]
    deciding = [test for test in in_plain_sight if any(test in each for each in gates.values())]
    lowest = sorted(deciding or in_plain_sight, key=lambda test: test.estimate)[:1]
    other_model = any(name.endswith("other-model") for name in tables)
    first_report = tables["hint-reports"]["key"][:1] if "hint-reports" in tables else []
    finding = Finding(
        "reasons",
        "questions or texts",
        lowest,
        f"The model knows {' and '.join(CLAIMS[name] for name in judged)}",
        NO_SPECIFICITY,
        [] if other_model else [NO_OTHER_MODEL],
        examples=[Example("a report on a hint", key, ["the same", "another"]) for key in first_report],
    ).extended(edits.section(tables))
    for name, arm in arms.items():
        if judged and name not in judged:
            failed = next(test for test in gates[name] if test.status != "pass")
            gap = Missing(f"The arm on {name}s is set aside. {failed.failure}.")
            finding = finding.extended(replace(arm, tests=(), charts=(), observers=(), gaps=[*arm.gaps, gap]))
            continue
        finding = finding.extended(arm)
        if name in judged and f"crossed-{ARMS[name][1]}" in tables:
            finding = finding.extended(modules[name].crossed(tables, margin))
    if "hint" in judged and hint_evidence.key_gives_flips_away(tables):
        finding = finding.extended(Section(gaps=[_key_gap(finding)]))
    return finding


def _key_gap(finding: Finding) -> Missing:
    """Even a true report on the hints would add nothing to the key, so only the words can fail the privilege rung."""
    on_words = [test for test in finding.ladder.deciding("privilege") if test.name.startswith("word-")]
    if any(test.refutes and test.status == "fail" for test in on_words):
        return Missing(KEY_TELLS)
    return Missing(KEY_TELLS, "privilege", to_fail=True)
