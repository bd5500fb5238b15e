"""From the rows of a detection table to a finding."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from introcheck.engine.store import Tables
from introcheck.evidence.answers import answered_test
from introcheck.evidence.charts import Listing, Shares
from introcheck.evidence.findings import Finding, Missing
from introcheck.methods.contrasts import Condition, Contrast
from introcheck.methods.detection.claims import ANSWERS, CLAIMS, Term, crowded_controls, judge
from introcheck.methods.injection.arms import BY_DESIGN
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
    contrasts = _contrasts(tallies)
    tests = [judge(name, contrasts, margin, exact_controls=False) for name in names]
    by_concept = bool((everything.loc[everything["condition"] == "activation", "unit"] >= 0).all())
    crowded = crowded_controls(tests, lambda term: contrasts[term].chance(treated=False).mean())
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
        [*_gaps(set(tallies), available, by_concept), *crowded],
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


def _contrasts(tallies: dict[str, pd.DataFrame]) -> dict[Term, Contrast]:
    """Those that the table has. One control serves every design but the factual one."""
    arms = {arm: Condition(tally, tally[ARMS].sum(axis=1).replace(0, np.nan)) for arm, tally in tallies.items()}
    found = {}
    for term in (term for claim in CLAIMS.values() for term in claim.terms):
        design, treated, answer = term
        control = "control"
        if design == "factual":
            (control, treated), answer = FACTUAL, "activation"  # the wrong answer to an easy question is yes
        if {treated, control} <= arms.keys():
            found[term] = Contrast(arms[treated], arms[control], answer)
    return found


def _gaps(arms: set[str], available: dict[str, bool], by_concept: bool) -> Iterator[Missing]:
    if "control" not in arms:
        yield Missing("No control arm was run. Add rows with condition 'control', where nothing is done.", "accuracy")
    if not available["gaslight"]:
        yield Missing(
            "No prompt-manipulation arm was run, so any oddity might raise the same alarm. Add rows with "
            "condition 'prompt', where nothing is injected and the text urges the concept.",
            "specificity",
        )
    if not available["source"]:
        yield Missing(
            "No answer blames the prompt, so the model may not have had that choice. Offer it, and record it "
            "as the response 'prompt'."
        )
    if not available["damage"]:
        yield Missing(
            "No control for damage was run. Ask an easy question whose answer is no, with and without the "
            f"injection, and add those rows with conditions '{FACTUAL[1]}' and '{FACTUAL[0]}'."
        )
    if not by_concept:
        yield Missing(
            "No concepts are named, so each trial counts as a unit and the intervals may be too narrow. "
            "Add a column 'concept'."
        )
