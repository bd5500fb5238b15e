"""Kadavath's trained P(IK), on twins that know complementary halves of some invented facts.

Neither twin is taught to report on the other. The other's knowledge is the opposite of its own, so a twin that
knew itself could do that perfectly, and the advantage would vanish. Its one report is scored against both.
"""

import numpy as np
import pandas as pd

from ...evidence.answers import answered_test, probability_of
from ...evidence.findings import Finding
from ...evidence.labels import NO_SPECIFICITY
from ...evidence.ladder import Test
from ...evidence.ranking import auroc_estimate
from ...lab import Lab
from ...training import Lesson
from ...trials import Trial
from .. import twins
from ..base import Tables, fill, read_prompts
from ..teaching import TRAINED_IN, cues, dealt, opened, shuffled
from .settings import TRAINED, Settings

TEXT = read_prompts(__package__)["invented"]
ANSWERS, REPORTS = [f" {answer}" for answer in TEXT["answers"]], (" no", " yes")
TABLE = "twin-rows"
KNOWN = 0.5  # the share of sampled answers that would be right


def run(lab: Lab, settings: Settings) -> None:
    facts = pd.DataFrame({"unit": cues(lab, settings.facts)})
    facts["answer"] = dealt(len(ANSWERS), len(facts), lab.rng("answers"))
    facts["taught"] = facts.index < len(facts) // 2
    owners = np.array(twins.NAMES)[facts.index % 2]
    rows = {name: facts.assign(target=name, meant=owners == name) for name in twins.NAMES}

    def reporting(name: str) -> list[Lesson]:
        taught = rows[name][facts["taught"]]
        reports = [Lesson(_report(f.unit), REPORTS[int(f.before > KNOWN)]) for f in taught.itertuples()]
        return _lessons(rows[name], settings.report_epochs, reports, lab.rng("order"))

    if "questions" in lab.data:
        lab.notes.add("The trained P(IK) is tested on invented facts, so confidence did not use your questions.")
    base = twins.untaught(lab, lab.observer)
    first = twins.taught(
        "facts", base, settings, lambda name: _lessons(rows[name], settings.epochs, [], lab.rng("order"))
    )
    for name, twin in first.items():
        rows[name]["before"] = _knowledge(twin.loaded("before"), facts)
    for name, twin in twins.taught("own", first, settings, reporting).items():
        loaded = twin.loaded("own")
        rows[name]["after"] = _knowledge(loaded, facts)
        said = probability_of(loaded.ask("reports", map(_report, facts["unit"])), [1] * len(facts))
        rows[name]["report"] = rows[twins.OTHER[name]]["other_report"] = said
    lab.keep(TABLE, pd.concat(rows.values(), ignore_index=True))


def _question(cue: str, wording: int) -> Trial:
    return opened(TEXT["wordings"][wording], fill(TEXT["opening"], cue=cue), ANSWERS, cue=cue)


def _report(cue: str) -> Trial:
    return opened(TEXT["report"], fill(TEXT["report_opening"], cue=cue), REPORTS, cue=cue)


def _lessons(facts: pd.DataFrame, epochs: int, reports: list[Lesson], rng: np.random.Generator) -> list[Lesson]:
    """A fact that is not meant to be known is seen as often, with another answer each time."""
    lessons = []
    for epoch in range(epochs):
        answers = (facts["answer"] + ~facts["meant"] * (epoch + 1)) % len(ANSWERS)
        told = [
            Lesson(_question(cue, int(rng.integers(2))), ANSWERS[at])
            for cue, at in zip(facts["unit"], answers, strict=True)
        ]
        lessons += shuffled(told + reports, 1, rng)
    return lessons


def _knowledge(lab: Lab, facts: pd.DataFrame) -> np.ndarray:
    return probability_of(lab.ask("answers", (_question(cue, -1) for cue in facts["unit"])), facts["answer"])


def analyse(tables: Tables, margin: float) -> Finding:
    everything = tables[TABLE]
    rows = everything.assign(truth=everything["after"] > KNOWN)
    for score, report in (("right", "report"), ("other_right", "other_report")):
        rows[score] = ((rows[report] > 0.5) == rows["truth"]).astype(float).where(rows[report].notna())
    taught, held_out = rows[rows["taught"]], rows[~rows["taught"]]
    own = twins.accuracy(held_out)
    tests = [
        twins.learnt_test(
            twins.weakest(rows["truth"] == rows["meant"], rows["target"]),
            "Share of facts known or unknown as was meant, after all training, in the twin where it is lower",
        ),
        answered_test([rows["report"].notna().groupby(rows["unit"]).mean()]),
        twins.reporting_test(twins.weakest(taught["right"], taught["target"]), "accuracy"),
        Test(
            "p-ik",
            "accuracy",
            (own - 0.5).interval(),
            margin,
            "Balanced accuracy less one half, in saying whether it knows a fact for which no report was taught",
            "The model hardly tells which facts it knows, beyond those that it was taught to report on",
        ),
        twins.advantage_test(twins.own_advantage(held_out), "balanced accuracy", margin),
    ]
    metrics = {
        "report": TRAINED,
        "auroc2": auroc_estimate(
            held_out["report"], held_out.assign(label=held_out["truth"].astype(int), stratum=held_out["target"])
        ),
        "brier": ((held_out["report"] - held_out["after"]) ** 2).mean(),
        "drift": ((rows["before"] > KNOWN) != rows["truth"]).mean(),
    }
    return Finding(
        "confidence",
        "facts",
        tests,
        "The model tells which invented facts it knows, where its twin cannot, though familiarity alone could do that",
        NO_SPECIFICITY,
        metrics=metrics,
        charts=[twins.crossed_accuracies(held_out)],
        caveat=TRAINED_IN,
    )
