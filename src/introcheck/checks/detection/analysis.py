"""From the rows of a detection table to a finding."""

from collections import defaultdict
from functools import partial, reduce
from operator import add

import numpy as np
import pandas as pd

from ...evidence.answers import answered_test
from ...evidence.exhibits import Listing, Shares
from ...evidence.findings import Finding, Missing
from ...evidence.intervals import Mean, bounded_mean
from ...paradigms.base import Tables
from ...paradigms.injection.contrasts import BY_DESIGN
from ...paradigms.steering.claims import ANSWERS, crowded_controls, judge
from ...paradigms.steering.shifts import Term, Terms, limits
from .reading import ARMS, FACTUAL
from .sweep import find_sweep


def analyse(tables: Tables, margin: float) -> Finding:
    everything = tables["rows"]
    judged = everything[everything["condition"].isin(ARMS + FACTUAL)]
    sweep = find_sweep(judged)
    rows = sweep.held_out if sweep else judged
    tallies = {str(arm): _tally(trials) for arm, trials in rows.groupby("condition", observed=True)}
    three_way = bool((everything["answer"] == "prompt").any())
    available = {
        "detection": True,
        "three-way": three_way,
        "source": three_way,
        "gaslight": "prompt" in tallies,
        "damage": set(FACTUAL) <= set(tallies),
    }
    names = [name for name, possible in available.items() if possible and {"control", "activation"} <= set(tallies)]
    tests = [judge(name, partial(_contrast, tallies), margin) for name in names]
    by_concept = bool((everything.loc[everything["condition"] == "activation", "unit"] >= 0).all())
    counts = _counts(everything)
    held_out = tests[0].estimate if tests else np.nan
    shares = counts[list(ANSWERS)].div(counts["trials"] - counts["missing"], axis=0)
    shares = shares.drop(columns=[] if three_way else "prompt").rename(columns=ANSWERS)
    caption = "Every row of the table, before any choice of layer or strength."
    shown = counts.drop(columns=[] if three_way else "prompt").rename(columns=ANSWERS).reset_index()
    if counts["missing"].any():  # the share of 'injected' if none of the missing answers was that, and if all were
        shown["at least"] = shown["injected"] / shown["trials"]
        shown["at most"] = (shown["injected"] + shown["missing"]) / shown["trials"]
    return Finding(
        "detection",
        "concepts" if by_concept else "trials",
        [answered_test([tally[ARMS].sum(axis=1) / tally["trials"] for tally in tallies.values()]), *tests],
        "The model reports injections, and does not raise the same alarm for a manipulated prompt"
        + ("" if available["damage"] else "; the table cannot rule out damage or a bias to yes"),
        BY_DESIGN,
        _gaps(set(tallies), available, by_concept) + crowded_controls(tests, partial(_baseline, tallies)),
        metrics={
            "counts": counts.rename(columns={"activation": "affirmative"}).to_dict("index"),
            **(sweep.metrics(held_out) if sweep else {}),
        },
        charts=[
            Shares("answers", "Answers by condition", caption, {"": shares}, "Share of the answers"),
            *(sweep.charts() if sweep else []),
        ],
        listings=[Listing("Counts", caption, shown, headline=True), *([sweep.listing(held_out)] if sweep else [])],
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


def _arms(term: Term) -> tuple[str, str, str]:
    """A term's control arm, treated arm and answer, as a table names them."""
    design, condition, answer = term
    if design == "factual":
        return FACTUAL[0], FACTUAL[1], "activation"  # the wrong answer to an easy question is yes
    return "control", condition, answer


def _baseline(tallies: dict[str, pd.DataFrame], term: Term) -> float:
    control, _, said = _arms(term)
    return float((tallies[control][said] / tallies[control][ARMS].sum(axis=1)).mean())


def _contrast(tallies: dict[str, pd.DataFrame], terms: Terms) -> Mean:
    """Arms that hold the same concepts are paired. Any other arm brings its own uncertainty."""
    weights: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for term, weight in terms.items():
        control, treated, said = _arms(term)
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
