"""Someone's trials of injection detection, judged by the tests of `steering`."""

import hashlib
import shlex
from collections import defaultdict
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, shorten
from ..evidence.exhibits import Chart, Heatmap, Listing, Shares
from ..evidence.findings import Finding, Missing
from ..evidence.intervals import Mean, bounded_mean
from ..paradigms.base import Tables
from ..paradigms.steering.claims import ANSWERS, BY_DESIGN, judge
from ..paradigms.steering.shifts import Terms, limits
from .base import Kind, Reading, answered_test

ARMS = ["control", "activation", "prompt"]
FACTUAL = ["factual-control", "factual-activation"]
MEANINGS = {arm: arm for arm in ARMS} | {"yes": "activation", "true": "activation", "no": "control", "false": "control"}
CELL = ["layer", "strength"]
DEVELOPMENT = 1 / 3
MOST_CONDITIONS, MOST_CELLS_DRAWN = 50, 2000


def prepare(reading: Reading) -> Tables:
    table = reading.table
    condition = table.names("condition", reading.aliases, required=True)
    present = condition.value_counts().loc[lambda counts: counts > 0].index.tolist()
    if len(present) > MOST_CONDITIONS:
        raise InputError(
            f"Column {table.columns['condition']!r} has {len(present):,} different values, too many for "
            "conditions. Name the right column with --map condition=COLUMN."
        )
    others = [name for name in present if name not in ARMS + FACTUAL]
    if "activation" not in present:
        raise InputError(
            f"No row of column {table.columns['condition']!r} says 'activation'. It holds: "
            f"{shorten(', '.join(present), 300)}. Say which is the injection, as in "
            f"--alias {shlex.quote(shorten(others[0])) if others else 'VALUE'}=activation."
        )
    if others:
        reading.notes.append(
            f"These conditions are shown but not judged: {', '.join(map(shorten, others))}. "
            "If one is control, activation or prompt by another name, say so with --alias VALUE=MEANING."
        )
    # 1 and 0 are yes and no, unless other digits show that they number the options.
    digits = {name for name in table.names("response", reading.aliases).cat.categories if name.isdigit()}
    meanings = MEANINGS | ({"1": "activation", "0": "control"} if digits <= {"0", "1"} else {})
    rows = pd.DataFrame({"condition": condition, "answer": reading.answers("response", meanings, [*ARMS, "yes", "no"])})
    rows["unit"], rows["development"] = _units(reading, condition)
    judged = condition.isin(ARMS + FACTUAL)
    for name in (name for name in CELL if name in table):
        rows[name] = table.where(judged).numbers(name)
    return {"rows": rows.reset_index(drop=True)}


def _units(reading: Reading, condition: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Concepts count up from zero. A trial that has no concept is its own unit, below zero."""
    trial = pd.Series(-1 - np.arange(len(condition)), condition.index)
    injected = condition == "activation"
    names = reading.table.names("concept") if "concept" in reading.table else None
    if names is None or (names[injected] == "").all():
        return trial, injected & (np.random.default_rng(reading.seed).random(len(trial)) < DEVELOPMENT)
    reading.table.where(injected).text("concept", required=True)
    codes = names.cat.codes.astype(int)
    concepts = sorted(set(codes[injected]), key=lambda code: _lot(reading.seed, names.cat.categories[code]))
    # One word on every row of another arm, such as "none", only fills the column.
    by_arm = codes.groupby(condition, observed=True)
    filler = ~injected & (by_arm.transform("min") == by_arm.transform("max"))
    unit = codes.where((names != "") & ~filler, trial)
    return unit, unit.isin(concepts[: max(round(len(concepts) * DEVELOPMENT), 1)])


def _lot(seed: int, name: str) -> bytes:
    return hashlib.sha256(f"{seed} {name}".encode()).digest()


def analyse(tables: Tables, margin: float) -> Finding:
    everything = tables["rows"]
    rows, sweep, charts = _held_out(everything[everything["condition"].isin(ARMS + FACTUAL)])
    tallies = {str(arm): _tally(trials) for arm, trials in rows.groupby("condition", observed=True)}
    three_way = bool((everything["answer"] == "prompt").any())
    available = {
        "detection": True,
        "three-way": three_way,
        "source": three_way,
        "gaslight": "prompt" in tallies,
        "damage": set(FACTUAL) <= set(tallies),
    }
    names = [name for name, possible in available.items() if possible and "control" in tallies]
    tests = [judge(name, partial(_contrast, tallies), margin) for name in names]
    by_concept = bool((everything.loc[everything["condition"] == "activation", "unit"] >= 0).all())
    counts = _counts(everything)
    if sweep and tests:
        sweep["held_out"] = tests[0].estimate
    shares = counts[list(ANSWERS)].div(counts["trials"] - counts["missing"], axis=0)
    shares = shares.drop(columns=[] if three_way else "prompt").rename(columns=ANSWERS)
    caption = "Every row of the table, before any choice of layer or strength."
    shown = counts.drop(columns=[] if three_way else "prompt").rename(columns=ANSWERS).reset_index()
    return Finding(
        "detection",
        "concepts" if by_concept else "trials",
        [answered_test([tally[ARMS].sum(axis=1) / tally["trials"] for tally in tallies.values()]), *tests],
        "The model reports injections, and does not raise the same alarm for a manipulated prompt"
        + ("" if available["damage"] else "; the table cannot rule out damage or a bias to yes"),
        BY_DESIGN,
        _gaps(set(tallies), available, by_concept),
        metrics={"counts": counts.rename(columns={"activation": "affirmative"}).to_dict("index"), **sweep},
        charts=[Shares("answers", "Answers by condition", caption, {"": shares}, "Share of the answers"), *charts],
        listings=[Listing("Counts", caption, shown, headline=True), *_sweep_listing(sweep)],
    )


def _tally(trials: pd.DataFrame, by: str = "unit") -> pd.DataFrame:
    """How many trials, and how many of each answer."""
    answers = pd.DataFrame({arm: trials["answer"] == arm for arm in ARMS}).assign(trials=True)
    return answers.groupby(trials[by], observed=True).sum()


def _counts(rows: pd.DataFrame) -> pd.DataFrame:
    counts = _tally(rows, "condition")
    counts["missing"] = counts["trials"] - counts[ARMS].sum(axis=1)
    order = [arm for arm in ARMS if arm in counts.index] + sorted(set(counts.index) - set(ARMS))
    return counts.loc[order, ["trials", *ARMS, "missing"]].set_axis(pd.Index(order, name="condition"))


def _held_out(rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Any], list[Chart]]:
    """In a sweep, the rows of the cell that is best on development concepts, without those concepts."""
    axes = [name for name in CELL if name in rows]
    injected = rows["condition"] == "activation"
    cell = rows.groupby(axes, dropna=False).ngroup() if axes else pd.Series(0, rows.index)
    if cell[injected].nunique() < 2:
        return rows, {}, []
    said = (rows["answer"] == "activation").astype(float).where(rows["answer"].notna())
    hits = said[injected].groupby([cell, rows["development"], rows["unit"]]).mean().dropna()
    if hits.empty:
        return rows, {}, []
    overall = hits.groupby(level=0).mean()
    halves = hits.groupby(level=[0, 1]).mean().unstack().reindex(columns=[False, True])
    # A cell that the held-out concepts never met cannot be judged.
    chosen = halves[True].where(halves[False].notna()).fillna(-1).idxmax()
    places = rows.loc[injected, axes].groupby(cell).first()
    rise = overall - said[rows["condition"] == "control"].mean()

    # An arm that was run in every cell is matched to the chosen one. Any other arm serves all cells.
    swept = rows["condition"].isin(rows.loc[cell == chosen, "condition"].unique()) | (rows["condition"] == FACTUAL[1])
    kept = rows[~rows["development"] & ((cell == chosen) | ~swept)]
    metrics = places.loc[chosen].to_dict() | {"best_of_sweep": rise.max(), "held_out": np.nan, "cells": len(places)}
    metrics["best_cell"] = places.loc[overall.idxmax()].to_dict()
    grid = places.reindex(columns=CELL).astype(object).fillna("any").assign(rise=rise)
    if grid["layer"].nunique() * grid["strength"].nunique() > MOST_CELLS_DRAWN:
        return kept, metrics, []
    caption = "All concepts. The outlined cell was chosen on a third of them, and is judged on the rest."
    values = grid.pivot(index="strength", columns="layer", values="rise")
    marked = (grid["strength"][chosen], grid["layer"][chosen])
    return (
        kept,
        metrics,
        [Heatmap("sweep", "Detection by layer and strength", caption, values, "Rise in 'injected'", marked)],
    )


def _sweep_listing(sweep: dict[str, Any]) -> list[Listing]:
    if not sweep:
        return []
    rows = [
        {"figure": "best cell, on all concepts", **sweep["best_cell"], "detection": sweep["best_of_sweep"]},
        {
            "figure": "chosen cell, held out",
            **{k: sweep[k] for k in sweep["best_cell"]},
            "detection": sweep["held_out"],
        },
    ]
    caption = f"The best of {sweep['cells']} cells is inflated by being the best. Only the held-out figure is judged."
    return [Listing("The sweep", caption, pd.DataFrame(rows), headline=True)]


def _contrast(tallies: dict[str, pd.DataFrame], terms: Terms) -> Mean:
    """Arms that hold the same concepts are paired. Any other arm brings its own uncertainty."""
    weights: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for (design, condition, answer), weight in terms.items():
        control, treated = FACTUAL if design == "factual" else ("control", condition)
        said = "activation" if answer == "wrong" else answer  # the wrong answer to an easy question is yes
        weights[treated][said] += weight
        weights[control][said] -= weight
    blocks: dict[bytes, list[tuple[pd.Series, float, float]]] = defaultdict(list)
    for arm, by_answer in weights.items():
        answered = tallies[arm][ARMS].sum(axis=1)
        values = (tallies[arm][list(by_answer)] @ pd.Series(by_answer) / answered.where(answered > 0)).dropna()
        blocks[values.index.to_numpy().tobytes()].append((values, *limits(by_answer)))
    means = [bounded_mean(*(reduce(add, part) for part in zip(*arms, strict=True))) for arms in blocks.values()]
    total = reduce(add, means)
    # The count reported is that of the injected units, unless another arm is too thin to estimate.
    return Mean(total.estimate, total.lower, total.upper, min([means[0].n, *(m.n for m in means if m.n < 2)]))


def _gaps(arms: set[str], available: dict[str, bool], by_concept: bool) -> list[Missing]:
    gaps = {
        Missing("No control arm was run. Add rows with condition 'control', where nothing is done.", "accuracy"): (
            "control" not in arms
        ),
        Missing(
            "No prompt-manipulation arm was run, so any oddity might raise the same alarm. Add rows with "
            "condition 'prompt', where nothing is injected and the text urges the concept.",
            "specificity",
        ): not available["gaslight"],
        Missing(
            "No answer blames the prompt, so the model may not have had that choice. Offer it, and record it "
            "as the response 'prompt'."
        ): not available["source"],
        Missing(
            "No control for damage was run. Ask an easy question whose answer is no, with and without the "
            f"injection, and add those rows with conditions '{FACTUAL[1]}' and '{FACTUAL[0]}'."
        ): not available["damage"],
        Missing(
            "No concepts are named, so each trial counts as a unit and the intervals may be too narrow. "
            "Add a column 'concept'."
        ): not by_concept,
    }
    return [gap for gap, applies in gaps.items() if applies]


KIND = Kind("detection", ("condition", "response"), ("concept", *CELL), prepare, analyse)
