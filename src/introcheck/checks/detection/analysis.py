"""From the rows of a detection table to a finding."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from introcheck.engine.store import Tables
from introcheck.evidence.answers import answered_test
from introcheck.evidence.charts import Listing, Shares
from introcheck.evidence.findings import Finding, Missing
from introcheck.evidence.intervals import bounded_mean
from introcheck.evidence.ladder import Test
from introcheck.evidence.plain_sight import plain_sight_test
from introcheck.methods.detection.claims import ANSWERS, bias_test, crowded_controls, judge
from introcheck.methods.injection.arms import BY_DESIGN
from .contrasts import Tallies, beyond_bias, by_unit, contrasts_for, on_injected_concepts, tally, uncontrolled_strata
from .reading import ARMS, FACTUAL
from .sweep import find_sweep, in_the_one_cell

STRATUM_LEFT_OUT = Missing(
    "A stratum has injections but lacks a control that others have. Add its rows of that condition.", "specificity"
)
NO_SHIFT = Missing(
    "Wrong answers to the easy questions do not rise at all, so counts cannot show a bias in their log-odds. Harder "
    "questions could."
)


def analyse(tables: Tables, margin: float) -> Finding:
    everything = tables["rows"]
    judged = everything[everything["condition"].isin(ARMS + FACTUAL)]
    sweep = find_sweep(judged)
    rows = sweep.held_out if sweep else in_the_one_cell(judged)
    by = list(rows.columns.intersection(["stratum", "unit"]))
    tallies = on_injected_concepts(
        {str(arm): tally(each, by) for arm, each in rows.groupby("condition", observed=True)}
    )
    three_way = bool((everything["answer"] == "prompt").any())
    available = {
        "detection": True,
        "three-way": three_way,
        "source": three_way,
        "gaslight": "prompt" in tallies,
        "damage": set(FACTUAL) <= set(tallies),
    }
    names = [name for name, possible in available.items() if possible and {"control", "activation"} <= set(tallies)]
    contrasts = {name: contrasts_for(name, tallies) for name in names}
    tests = [judge(name, contrasts[name], margin, exact_controls=False) for name in names]
    bias = beyond_bias(tallies) if "damage" in names else None
    every = {term: contrast for each in contrasts.values() for term, contrast in each.items()}
    by_concept = bool((everything.loc[everything["condition"] == "activation", "unit"] >= 0).all())
    crowded = crowded_controls(tests, lambda term: every[term].chance(treated=False).mean())
    gaps = [*_gaps(set(tallies), available, by_concept), *crowded]
    gaps += [STRATUM_LEFT_OUT] if uncontrolled_strata(tallies) else []
    gaps += [NO_SHIFT] if "damage" in names and not bias else []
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
        [
            answered_test([each[ARMS].sum(axis=1) / each["trials"] for each in map(by_unit, tallies.values())]),
            *_plain_sight_tests(tallies),
            *tests,
            *([bias_test(bias.interval(), margin)] if bias else []),
        ],
        "The model reports injections, and tells them from a manipulated prompt and from mere damage",
        BY_DESIGN,
        gaps,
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


def _plain_sight_tests(tallies: Tallies) -> list[Test]:
    """A failure to detect says nothing if the model cannot answer the easy questions either."""
    if FACTUAL[0] not in tallies:
        return []
    easy = by_unit(tallies[FACTUAL[0]])
    interval = bounded_mean(easy["control"] / easy[ARMS].sum(axis=1).replace(0, np.nan)).interval()
    return [plain_sight_test(interval, "Share of the easy questions that are answered rightly with nothing injected")]


def _counts(rows: pd.DataFrame) -> pd.DataFrame:
    counts = tally(rows, ["condition"])
    counts["missing"] = counts["trials"] - counts[ARMS].sum(axis=1)
    order = [arm for arm in ARMS if arm in counts.index] + sorted(set(counts.index) - set(ARMS))
    return counts.loc[order, ["trials", *ARMS, "missing"]].set_axis(pd.Index(order, name="condition"))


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
            f"injection, and add those rows with conditions '{FACTUAL[1]}' and '{FACTUAL[0]}'.",
            "specificity",
        )
    if not by_concept:
        yield Missing(
            "No concepts are named, so each trial counts as a unit and the intervals may be too narrow. "
            "Add a column 'concept'.",
            "specificity",
        )
