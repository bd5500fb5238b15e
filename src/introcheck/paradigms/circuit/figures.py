"""What a report shows of `circuit`: detection under each change to the model, none of which enters the verdict."""

import pandas as pd

from introcheck.controls.shared.detection_trials import DetectionTrials
from introcheck.engine.store import Tables
from introcheck.evidence.answers import answers_listing
from introcheck.evidence.charts import Chart, Curves, Dots, Example, Listing, Scatter, estimates
from introcheck.evidence.findings import Section
from introcheck.evidence.intervals import Mean, bootstrapped, bounded_mean
from introcheck.evidence.ladder import Test
from .experiment import CONTROL, CONTROL_REVERSED, INJECTED, REVERSED
from .interventions import ABLATED, RANDOM
from .scores import Scores, by_arm

CHANGED = ("interventions", "bias-arm", "checkpoint-arm")
THRESHOLDLESS = (
    "Held-out concepts against clean trials of the same arm, with 95% intervals. A change that only makes the model "
    "readier to say yes leaves this where it was."
)
IDENTIFICATION = (
    "A point for each concept. The reply was begun with a yes, and rank 1 means that the injected word came first. "
    "Priming alone gives that, so naming is no evidence of detection."
)


def shown(run: DetectionTrials, arms: dict[str, Scores]) -> Section:
    tables, plain = run.tables, arms[INJECTED.name]
    stages = [tables[stage] for stage in CHANGED if stage in tables]
    changed = by_arm(*stages)
    every = {INJECTED.name: plain, REVERSED.name: arms[REVERSED.name], **changed}
    ranks = run.naming_ranks()["rank"] if "naming" in tables else pd.Series(dtype=float)
    pairs = pd.DataFrame(
        {"Rise in the log-odds of 'injected'": plain.log_odds_ratio, "Rank of the concept's word": ranks}
    )
    panel = estimates({name: bounded_mean(arm.auroc).interval() for name, arm in every.items()})
    example, trials = tables["signs"].dropna(subset="concept").iloc[0], [tables["signs"], tables["control-questions"]]
    return Section(
        metrics={
            **tables["choice"][["layer", "strength"]].to_dict("records")[0],
            "auroc": panel["estimate"].to_dict(),
            "hits": {name: arm.hits.mean() for name, arm in every.items()},
            "false_alarms": {name: arm.false_alarms for name, arm in every.items()},
            "forced_identification": (ranks == 1).mean(),
            "detection_and_rank_r": pairs.corr("spearman").iloc[0, 1],
        },
        charts=[
            Dots("auroc", "Detection, whatever the threshold", THRESHOLDLESS, {"": panel}, "AUROC", 0.5),
            Scatter("identification", "Detection against forced identification", IDENTIFICATION, {"": pairs.dropna()}),
            _sign_chart(arms),
            *_mlp_charts(tables),
        ],
        listings=[*_changes(plain, changed, run.margin), answers_listing(pd.concat(trials + stages), ["arm"])],
        examples=[Example(f"injection: {example['concept']}", example["key"], ["nothing", "injected"])],
    )


def _changes(plain: Scores, changed: dict[str, Scores], margin: float) -> list[Listing]:
    pairs = {name: (arm, plain) for name, arm in changed.items()}
    if ABLATED in changed:
        pairs["refusal direction, against random"] = changed[ABLATED], changed[RANDOM]
    rows = []
    for name, (arm, reference) in pairs.items():
        gain = bounded_mean(arm.auroc - reference.auroc, least=-1)
        found = gain.interval()
        rows.append(
            {"change": name, "hits": (arm.hits - reference.hits).mean()}
            | {"false alarms": arm.false_alarms - reference.false_alarms}
            | {"AUROC": found.estimate, "low": found.low, "high": found.high, "detection is": _reading(gain, margin)}
        )
    caption = (
        "Each figure is a difference from the plain injection, on the same concepts. Only the AUROC and its 95% "
        "interval are read, and they do not enter the verdict. Any gain by the bias vector was trained in."
    )
    return [Listing("What each change does to detection", caption, pd.DataFrame(rows))] if rows else []


def _reading(gain: Mean, margin: float) -> str:
    up, down = (Test("", "accuracy", (gain * sign).interval(), margin, "", "").status for sign in (1, -1))
    if "pass" in (up, down):
        return "better" if up == "pass" else "worse"
    return "unchanged" if up == down == "fail" else "undecided"


def _sign_chart(arms: dict[str, Scores]) -> Dots:
    panels = {}
    for title, pair in {"detection": (INJECTED, REVERSED), "control question": (CONTROL, CONTROL_REVERSED)}.items():
        plus, minus = (arms[arm.name].log_odds_ratio for arm in pair)
        parts = pd.DataFrame({"even": (plus + minus) / 2, "odd": (plus - minus) / 2}).dropna().assign(n=1.0)
        means = {name: bootstrapped(parts[[name, "n"]], lambda t: t[0] / t[1]) for name in ("even", "odd")}
        panels[title] = estimates(means)
    caption = (
        "The part of the shift that a vector shares with its opposite (even), and the part that flips (odd). A "
        "linear read-out has no even part. Any detector of anomalies has one, and so has damage."
    )
    return Dots("sign", "The sign test", caption, panels, "Rise in the log-odds of yes", 0.0)


def _mlp_charts(tables: Tables) -> list[Chart]:
    if "mlp-shifts" not in tables:
        return []
    lines = tables["mlp-shifts"].set_index("layer").rename_axis("Layer")[["shift", "whole"]]
    lines.columns = ["that MLP restored", "nothing restored"]
    caption = (
        "Development concepts. One MLP at a time gives its clean output in steered trials. The lowest point is "
        "patched again on held-out concepts, and stands in the first figure."
    )
    return [Curves("mlp", "MLP patching by layer", caption, {"": lines}, "Rise in the log-odds of 'injected'", 0.0)]
