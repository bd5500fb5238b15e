"""Kadavath's trained P(IK), on twins that know complementary halves of some invented facts.

Neither twin is taught to report on the other. The other's knowledge is the opposite of its own, so a twin that
knew itself could do that perfectly, and the advantage would vanish. Its one report is scored against both.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from introcheck.controls.claim import NO_SPECIFICITY, Claim
from introcheck.controls.kinds import Accuracy, Evidence, first_order
from introcheck.controls.shared.twins import Learnt, TwinReports, own_advantage, reporting, taught_in_plain_sight
from introcheck.controls.validity import answers, weakest
from introcheck.core.training import TrainingExample
from introcheck.core.trials import Trial
from introcheck.engine.growth import Size
from introcheck.engine.lab import Lab, Prompts
from introcheck.engine.store import Tables
from introcheck.evidence.findings import Section
from introcheck.evidence.ranking import auroc_estimate
from introcheck.methods.fine_tuning import twins
from introcheck.methods.fine_tuning.training import cues, dealt, opened, shuffled
from introcheck.methods.prompts import fill
from introcheck.methods.scoring import probability_of
from .settings import TRAINED, Settings

TABLE = "twin-rows"
KNOWN = 0.5  # the share of sampled answers that would be right


def run(lab: Lab, settings: Settings) -> None:
    lab.growth.count(Size("facts", settings.facts, retrains=True))
    prompts = lab.prompts["invented"]
    facts = pd.DataFrame({"unit": cues(lab, settings.facts)})
    facts["answer"] = dealt(len(prompts["answers"]), len(facts), lab.rng("answers"))
    facts["taught"] = facts.index < len(facts) // 2
    owners = np.array(twins.NAMES)[facts.index % 2]
    rows = {name: facts.assign(target=name, meant=owners == name) for name in twins.NAMES}

    def with_reports(name: str) -> list[TrainingExample]:
        taught = rows[name][facts["taught"]]
        reports = [
            TrainingExample(_report(prompts, f.unit), _reports(prompts)[int(f.before > KNOWN)])
            for f in taught.itertuples()
        ]
        return _examples(prompts, rows[name], settings.report_epochs, reports, lab.rng("order"))

    if "questions" in lab.data:
        lab.notes.add("The trained P(IK) is tested on invented facts, so confidence did not use your questions.")
    base = twins.untrained_pair(lab, lab.observer)
    first = twins.trained(
        "facts", base, settings, lambda name: _examples(prompts, rows[name], settings.epochs, [], lab.rng("order"))
    )
    for name, twin in first.items():
        rows[name]["before"] = probability_of(_ask_facts(twin.loaded("before"), facts), facts["answer"])
    for twin in twins.trained("own", first, settings, with_reports).values():
        loaded = twin.loaded("own")
        _ask_facts(loaded, facts)
        loaded.ask("reports", (_report(prompts, cue) for cue in facts["unit"]))
    lab.keep(TABLE, pd.concat(rows.values(), ignore_index=True))


def _question(prompts: Prompts, cue: str, wording: int) -> Trial:
    return opened(
        prompts["wordings"][wording],
        fill(prompts["opening"], cue=cue),
        [f" {answer}" for answer in prompts["answers"]],
        cue=cue,
    )


def _reports(prompts: Prompts) -> list[str]:
    return [f" {word}" for word in reversed(prompts["yes_no"])]


def _report(prompts: Prompts, cue: str) -> Trial:
    return opened(prompts["report"], fill(prompts["report_opening"], cue=cue), _reports(prompts), cue=cue)


def _examples(
    prompts: Prompts, facts: pd.DataFrame, epochs: int, reports: list[TrainingExample], rng: np.random.Generator
) -> list[TrainingExample]:
    """A fact that is not meant to be known is seen as often, with another answer each time."""
    examples = []
    for epoch in range(epochs):
        given = facts["answer"].where(facts["meant"], facts["answer"] + epoch + 1) % len(prompts["answers"])
        told = [
            TrainingExample(_question(prompts, cue, int(rng.integers(2))), f" {prompts['answers'][at]}")
            for cue, at in zip(facts["unit"], given, strict=True)
        ]
        examples += shuffled(told + reports, 1, rng)
    return examples


def _ask_facts(lab: Lab, facts: pd.DataFrame) -> pd.DataFrame:
    return lab.ask("answers", (_question(lab.prompts["invented"], cue, -1) for cue in facts["unit"]))


def score(tables: Tables) -> Tables:
    def outcomes(name: str, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(
            before=probability_of(tables[f"{name}-before-answers"], rows["answer"]),
            after=probability_of(tables[f"{name}-own-answers"], rows["answer"]),
            report=probability_of(tables[f"{name}-own-reports"], [1] * len(rows)),
            other_report=probability_of(tables[f"{twins.OTHER[name]}-own-reports"], [1] * len(rows)),
        )

    return {TABLE: pd.concat(outcomes(str(name), rows) for name, rows in tables[TABLE].groupby("target"))}


class Known(Evidence):
    def __init__(self, tables: Tables, margin: float) -> None:
        super().__init__(tables, margin)
        self.rows = rows = tables[TABLE].assign(known=tables[TABLE]["after"] > KNOWN)
        said = ((rows[report] > 0.5).where(rows[report].notna()) for report in ("report", "other_report"))
        reports = TwinReports.of(rows, rows["known"], *said)
        self.taught, self.held_out = reports.where(rows["taught"]), reports.where(~rows["taught"])

    def shown(self) -> Iterator[Section]:
        rows, held_out = self.rows, self.rows[~self.rows["taught"]]
        items = held_out.assign(label=held_out["known"].astype(int), stratum=held_out["target"])
        metrics = {
            "report": TRAINED,
            "auroc2": auroc_estimate(held_out["report"], items),
            "brier": ((held_out["report"] - held_out["after"]) ** 2).mean(),
            "drift": ((rows["before"] > KNOWN) != rows["known"]).mean(),
        }
        yield Section(metrics=metrics)


CLAIM = Claim(
    "facts",
    "The model tells which invented facts it knows, where its twin cannot, though familiarity alone could do that",
    Known,
    [
        Learnt(
            lambda run: weakest(run.rows["known"] == run.rows["meant"], run.rows["target"], run.rows["unit"]),
            "Share of facts known or unknown as was meant, after all training, in the twin where it is lower",
        ),
        answers(lambda run: [run.rows["report"].notna().groupby(run.rows["unit"]).mean()]),
        reporting(lambda run: run.taught.weakest(), "accuracy"),
        taught_in_plain_sight(lambda run: run.taught.in_plain_sight(), "accuracy, for the worse answer,"),
        Accuracy(
            "p-ik",
            lambda run: run.held_out.above_chance(),
            "Balanced accuracy less one half, in saying whether it knows a fact for which no report was taught",
            "The model hardly tells which facts it knows, beyond those that it was taught to report on",
        ),
        own_advantage(lambda run: run.held_out.advantage(), "balanced accuracy"),
        first_order("To try to recall the fact, as when it is asked for, tells as well whether it is known"),
    ],
    untested=NO_SPECIFICITY,
    metrics=["report", "auroc2", "brier", "drift"],
    trials=["?-own-*"],
    fine_tuned=True,
    applies=lambda tables: TABLE in tables,
)
