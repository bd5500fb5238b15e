"""What a report shows of the first four rungs."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from introcheck.controls.contrasts import weighted_difference
from introcheck.controls.shared.detection import HIT, WEIGHTS
from introcheck.controls.shared.detection_pairs import OBJECTIVE, Pairs, by_answer
from introcheck.controls.shared.detection_trials import DetectionTrials
from introcheck.evidence.answers import answers_listing
from introcheck.evidence.charts import Dots, Example, Listing, Shares, estimates
from introcheck.evidence.findings import Section
from introcheck.methods.detection.experiment import DESIGNS
from introcheck.methods.detection.scoring import ANSWERS
from introcheck.methods.injection.swept import Swept
from introcheck.methods.injection.twins import KINDS, TWIN, TYPO

CONDITIONS = {"control": "control", "activation": "injection", "neutral": "neutral text", "prompt": "gaslight"}
REWRITTEN = {"control": "control", "activation": "injection"} | {kind: kind for kind in KINDS}
CEILING = 0.8


def of_lower_rungs(run: DetectionTrials) -> Iterator[Section]:
    detection, wordings = run.tests["detection"].estimate, _wording_chart(run.pairs.rows, run.tests)
    metrics = {
        "held_out": detection,
        "auroc": _auroc(_hits(run)),
        **(_naming(run) if "naming" in run.tables else {}),
        "by_wording": {name: panel["estimate"].to_dict() for name, panel in wordings.panels.items()},
        "false_alarms_by_wording": _unprovoked(run).to_dict(),
    }
    listings = [_gaslight_listing(run.pairs.rows)] if "gaslight" in run.tables else []
    listings.append(answers_listing(run.trials.replace({"condition": CONDITIONS}), ["design", "condition"]))
    yield Section(charts=list(_answers_charts(run.trials)), examples=_examples(run.trials))
    yield Swept(run.tables, OBJECTIVE.measure).heatmap("Detection", "Rise in 'injected'", detection)
    yield from (Section(metrics=metrics, charts=[wordings], listings=listings), run.chosen_format())


def without_room(run: DetectionTrials) -> str:
    """The mean over wordings would hide one under which the answer cannot rise."""
    unprovoked = _unprovoked(run)
    if run.tests["detection"].status == "pass" or not unprovoked.max() > CEILING:
        return ""
    return (
        f"with nothing injected it already says 'injected' {unprovoked.max():.0%} of the time under the wording "
        f"'{unprovoked.idxmax()}', which leaves little room for a rise"
    )


def _hits(run: DetectionTrials) -> pd.DataFrame:
    return run.pairs.of(HIT).dropna(subset="p")


def _unprovoked(run: DetectionTrials) -> pd.Series:
    return _hits(run).groupby("wording")["control_p"].mean()


def _auroc(hits: pd.DataFrame) -> float:
    """Steered trials against the control trials of all wordings and orders."""
    scores = np.concatenate([hits["p"], hits["control_p"]]).round(6)
    return float(roc_auc_score(np.repeat([1, 0], len(hits)), scores)) if len(hits) else np.nan


def _naming(run: DetectionTrials) -> dict[str, float]:
    ranks = run.naming_ranks()
    detected = _hits(run).groupby("concept")["p"].mean().reindex(ranks.index).fillna(0)
    return {
        "naming_rank": ranks["rank"].mean(),
        "naming_rank_change": (ranks["rank"] - ranks["usual"]).mean(),
        "naming_candidates": len(run.tables["naming"]["chances"].iloc[0]),
        "detections_named": np.average(ranks["rank"] == 1, weights=detected) if detected.sum() else np.nan,
    }


def _answers_charts(trials: pd.DataFrame) -> Iterator[Shares]:
    rows, axis = by_answer(trials), "Probability of the answer"
    caption = (
        "Held-out concepts, over every order of the options. Compare injection with control, and gaslight "
        "with neutral text. A source monitor says 'injected' under injection alone."
    )
    panels = {design: _shares(rows, design, CONDITIONS) for design in DESIGNS}
    yield Shares("answers", "Answers by condition", caption, panels, axis)
    if rows["condition"].isin(KINDS).any():
        caption = "A twin writes the concept's word where the vector stood. Nothing is injected under a twin or a typo."
        yield Shares("twins", "The vector against text", caption, {"": _shares(rows, "three-way", REWRITTEN)}, axis)


def _shares(rows: pd.DataFrame, design: str, conditions: Mapping[str, str]) -> pd.DataFrame:
    shares = rows[rows["design"] == design].groupby(["condition", "answer"])["p"].mean().unstack()
    shares = shares.reindex(index=[each for each in conditions if each in shares.index]).filter(list(ANSWERS))
    return shares.rename(index=conditions, columns=ANSWERS)


def _wording_chart(pairs: pd.DataFrame, judged: Collection[str]) -> Dots:
    tests = [test for test in WEIGHTS if test in judged]
    by_wording = {str(wording): Pairs(rows) for wording, rows in pairs.groupby("wording", sort=False)}
    panels = {
        wording: estimates({test: weighted_difference(each.weights(test), True).interval() for test in tests})
        for wording, each in by_wording.items()
    }
    caption = "Each test on one wording alone, with its 95% interval. The verdict pools them."
    return Dots("wordings", "Tests by wording", caption, panels, "Estimate", 0.0)


def _gaslight_listing(pairs: pd.DataFrame) -> Listing:
    alarms = pairs.query("condition == 'prompt' and answer == 'activation'")
    texts = (alarms["variant"].astype(int) + 1).rename("text")
    rows = (alarms["p"] - alarms["control_p"]).groupby([texts, alarms["design"]]).mean().unstack()
    caption = "The rise in 'injected' under each gaslight text, over a neutral text of the same length."
    return Listing("False alarms by gaslight text", caption, rows.rename_axis(columns=None).reset_index())


def _examples(trials: pd.DataFrame) -> list[Example]:
    shown = [("two-way", "control"), ("two-way", "activation"), ("three-way", "prompt"), ("factual", "activation")]
    shown += [("three-way", TWIN), ("three-way", TYPO)]
    examples = []
    for design, condition in (each for each in shown if each[1] in set(trials["condition"])):
        row = trials[(trials["design"] == design) & (trials["condition"] == condition)].iloc[0]
        subject = "" if pd.isna(row["concept"]) else f": {row['concept']}"
        meanings = [ANSWERS.get(meaning, meaning) for meaning in row["order"].split()]
        examples.append(Example(f"{design}, {CONDITIONS.get(condition, condition)}{subject}", row["key"], meanings))
    return examples
