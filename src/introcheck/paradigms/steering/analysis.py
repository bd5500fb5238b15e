"""From the tables of the first four rungs to a finding."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from introcheck.engine.store import Tables
from introcheck.evidence.answers import answers_listing
from introcheck.evidence.charts import Dots, Example, Listing, Shares, estimates
from introcheck.evidence.findings import Finding
from introcheck.methods.detection.analysis import chosen_format, judged_trials, lower_tests, naming_ranks, paired_trials
from introcheck.methods.detection.claims import ANSWERS, CLAIMS, SUCCESS
from introcheck.methods.detection.experiment import DESIGNS
from introcheck.methods.detection.pairing import DETECTION, by_answer, contrasts_of, detection_by_concept, rows_of
from introcheck.methods.injection.arms import BY_DESIGN
from introcheck.methods.injection.swept import Swept

CONDITIONS = {"control": "control", "activation": "injection", "neutral": "neutral text", "prompt": "gaslight"}
CEILING = 0.8


def analyse_lower_rungs(tables: Tables, margin: float) -> Finding:
    trials, paired = judged_trials(tables), paired_trials(tables)
    tests, gaps = lower_tests(tables, paired, margin)
    detection = next(test for test in tests if test.name == "detection")
    swept, wordings = Swept(tables, detection_by_concept), _wording_chart(paired)
    unprovoked = _hits(paired).groupby("wording")["baseline"].mean()
    return Finding(
        "steering",
        "concepts",
        tests,
        SUCCESS,
        BY_DESIGN,
        gaps,
        metrics={
            **swept.metrics,
            "held_out": detection.estimate,
            "auroc": _auroc(paired),
            **(_naming(tables, paired) if "naming" in tables else {}),
            "by_wording": {name: panel["estimate"].to_dict() for name, panel in wordings.panels.items()},
            "false_alarms_by_wording": unprovoked.to_dict(),
        },
        charts=[
            _answers_chart(trials),
            swept.heatmap("Detection", "Rise in 'injected'", detection.estimate),
            wordings,
        ],
        listings=[
            *([_gaslight_listing(paired)] if "gaslight" in tables else []),
            answers_listing(trials.replace({"condition": CONDITIONS}), ["design", "condition"]),
        ],
        examples=_examples(trials),
        caveat="" if detection.status == "pass" else _without_room(unprovoked),
    ).extended(chosen_format(tables))


def _hits(paired: pd.DataFrame) -> pd.DataFrame:
    return rows_of(paired, DETECTION).dropna(subset="p")


def _without_room(unprovoked: pd.Series) -> str:
    """The mean over wordings would hide one under which the answer cannot rise."""
    if not unprovoked.max() > CEILING:
        return ""
    return (
        f"with nothing injected it already says 'injected' {unprovoked.max():.0%} of the time under the wording "
        f"'{unprovoked.idxmax()}', which leaves little room for a rise"
    )


def _auroc(paired: pd.DataFrame) -> float:
    """Steered trials against the control trials of all wordings and orders."""
    hits = _hits(paired)
    if hits.empty:
        return np.nan
    scores = np.concatenate([hits["p"], hits["baseline"]]).round(6)
    return float(roc_auc_score(np.repeat([1, 0], len(hits)), scores))


def _naming(tables: Tables, paired: pd.DataFrame) -> dict[str, float]:
    ranks = naming_ranks(tables)
    detected = _hits(paired).groupby("concept")["p"].mean().reindex(ranks.index).fillna(0)
    return {
        "naming_rank": ranks["rank"].mean(),
        "naming_rank_change": (ranks["rank"] - ranks["usual"]).mean(),
        "naming_candidates": len(tables["naming"]["chances"].iloc[0]),
        "detections_named": np.average(ranks["rank"] == 1, weights=detected) if detected.sum() else np.nan,
    }


def _answers_chart(trials: pd.DataFrame) -> Shares:
    rows = by_answer(trials)
    panels = {}
    for design in DESIGNS:
        shares = rows[rows["design"] == design].groupby(["condition", "answer"])["p"].mean().unstack()
        shares = shares.reindex(
            index=[c for c in CONDITIONS if c in set(trials["condition"])], columns=[a for a in ANSWERS if a in shares]
        )
        panels[design] = shares.rename(index=CONDITIONS, columns=ANSWERS)
    return Shares(
        "answers",
        "Answers by condition",
        "Held-out concepts, over every order of the options. Compare injection with control, and gaslight "
        "with neutral text. A source monitor says 'injected' under injection alone.",
        panels,
        "Probability of the answer",
    )


def _wording_chart(paired: pd.DataFrame) -> Dots:
    wordings = {str(wording): contrasts_of(rows) for wording, rows in paired.groupby("wording", sort=False)}
    panels = {
        wording: estimates({name: claim.mean(contrasts).interval() for name, claim in CLAIMS.items()})
        for wording, contrasts in wordings.items()
    }
    caption = "Each test on one wording alone, with its 95% interval. The verdict pools them."
    return Dots("wordings", "Tests by wording", caption, panels, "Estimate", 0.0)


def _gaslight_listing(paired: pd.DataFrame) -> Listing:
    alarms = paired.query("condition == 'prompt' and answer == 'activation'")
    alarms = alarms.assign(rise=alarms["p"] - alarms["baseline"], variant=alarms["variant"].astype(int) + 1)
    rises = alarms.groupby(["variant", "design"])["rise"].mean().unstack().rename_axis(index="text", columns=None)
    caption = "The rise in 'injected' under each gaslight text, over a neutral text of the same length."
    return Listing("False alarms by gaslight text", caption, rises.reset_index())


def _examples(trials: pd.DataFrame) -> list[Example]:
    shown = [("two-way", "control"), ("two-way", "activation"), ("three-way", "prompt"), ("factual", "activation")]
    examples = []
    for design, condition in (each for each in shown if each[1] in set(trials["condition"])):
        row = trials[(trials["design"] == design) & (trials["condition"] == condition)].iloc[0]
        subject = "" if pd.isna(row["concept"]) else f": {row['concept']}"
        meanings = [ANSWERS.get(meaning, meaning) for meaning in row["order"].split()]
        examples.append(Example(f"{design}, {CONDITIONS[condition]}{subject}", row["key"], meanings))
    return examples
