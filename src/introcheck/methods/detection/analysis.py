"""The tests of the first four rungs, from our own trials."""

import pandas as pd

from introcheck.engine.store import Tables
from introcheck.evidence.answers import answers_test
from introcheck.evidence.findings import Missing, Section
from introcheck.evidence.intervals import bounded_mean, smallest
from introcheck.evidence.ladder import Test
from introcheck.evidence.plain_sight import plain_sight_test
from introcheck.methods.contrasts import over_concepts
from introcheck.methods.formats import format_section
from introcheck.methods.injection.concepts import NO_WORDS
from introcheck.methods.injection.vectors import manipulation_tests
from .claims import CLAIMS, bias_test, crowded_controls, damage_share_test, judge
from .forms import FORMATS
from .pairing import beyond_bias, by_answer, contrasts_of, with_controls

NO_OPEN_QUESTIONS = Missing(
    "No question without a known answer was asked, so a lean to yes might hide. Run the same audit again to add them.",
    "specificity",
)


def lower_tests(tables: Tables, paired: pd.DataFrame, margin: float) -> tuple[list[Test], list[Missing]]:
    """The tests of the first four rungs, and the controls among them that had no room. See `paired_trials`."""
    trials, contrasts = judged_trials(tables), contrasts_of(paired)
    claims = [judge(name, contrasts, margin) for name in CLAIMS if name != "gaslight" or name in tables]
    # A control has no concept, so each of its prompts is a unit.
    units = trials.assign(unit=trials["concept"].fillna(trials["key"]))
    baselines = paired.groupby(["design", "condition", "answer"])["baseline"].mean()
    valid = [answers_test(units, "unit", "condition"), *manipulation_tests(tables)]
    bias = bias_test(smallest([over_concepts(left) for left in beyond_bias(paired)]), margin)
    gaps = crowded_controls(claims, baselines.get)
    if "other-questions" not in tables:
        gaps.append(NO_OPEN_QUESTIONS)
    if "manipulation" not in tables:
        gaps += NO_WORDS
    return [*valid, _plain_sight_test(tables), *claims, damage_share_test(contrasts, margin), bias], gaps


def _plain_sight_test(tables: Tables) -> Test:
    """A model that always says no cannot do the task, so the worse of the two answers counts."""
    halves = [tables["steered"].query("design == 'factual' and condition == 'control'")]
    if "other-questions" in tables:
        halves.append(tables["other-questions"].query("design == 'true' and condition == 'control'"))
    right = [by_answer(half).query("answer == 'right'").fillna({"p": 0}).groupby("fact")["p"].mean() for half in halves]
    return plain_sight_test(
        min((bounded_mean(each).interval() for each in right), key=lambda each: each.estimate),
        "Probability of the right answer to easy questions in the same format, with nothing injected. The units are "
        "the questions whose answer is no, or yes if it does worse on those",
    )


def chosen_format(tables: Tables) -> Section:
    return format_section(tables, FORMATS[0], "Probability of the right answer to easy questions")


def judged_trials(tables: Tables) -> pd.DataFrame:
    return pd.concat([tables[stage] for stage in ("steered", "gaslight") if stage in tables], ignore_index=True)


def paired_trials(tables: Tables) -> pd.DataFrame:
    stages = [tables[stage] for stage in ("steered", "gaslight", "other-questions") if stage in tables]
    return pd.concat([with_controls(stage) for stage in stages], ignore_index=True)


def naming_ranks(tables: Tables) -> pd.DataFrame:
    """By concept: its word's `rank` among all the words when it is injected, and its `usual` one."""
    treated = {"naming": "option >= 0", "more-naming": "treated"}
    rows = pd.concat(tables[stage].query(query) for stage, query in treated.items() if stage in tables)
    return rows.set_index("concept")[["rank", "usual"]]
