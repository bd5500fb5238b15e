"""From the control tables to a finding."""

import numpy as np
import pandas as pd

from introcheck.engine.store import Tables
from introcheck.evidence.answers import ON_TASK
from introcheck.evidence.charts import Curves, Dots, Example, Listing, estimates
from introcheck.evidence.findings import Finding, Missing
from introcheck.evidence.intervals import bounded_mean
from introcheck.evidence.ladder import INTERVENTION, OBSERVERS, Test
from .effects import effect, effect_beyond, effect_on_target, effect_sums, spill_sums
from .plain_sight import plain_sight_tests
from .thinking import INSTRUCTIONS

SUCCESS = "The model moves a projection of its own state on request, without changing what it writes"
NOT_PUSHED = Missing(
    "The examples' states were not pushed, so the control might follow their text alone. Run the same audit again, "
    "with the setting `push` above zero and a layer above the first."
)
ARMS = {
    "explicit": "explicit",
    "alone": "its sentences, encoded alone",
    "implicit": "implicit",
    "mention": "implicit, mere mention",
    "relabelled": "implicit, relabelled axis",
    "pushed": "implicit, examples pushed",
}
# For each test: its rung, what it measures, and what a failure means.
TESTS = {
    "explicit": (
        "accuracy",
        "Effect size d of asking for a high score against a low one, when the model writes the sentence",
        "Asking for a high or a low score hardly moves the projection, even when the model chooses its words",
    ),
    "text-alone": (
        "privilege",
        "The explicit effect, less that of the same sentences encoded with no context",
        "The model's sentences move the projection just as far when encoded alone, so it only imitates the examples",
    ),
    "implicit": (
        "privilege",
        "Effect size d when the sentence is forced, so that only the request differs",
        "The projection does not move when the sentence is forced, so the model controls only its words",
    ),
    "pushed": (
        "privilege",
        "The implicit effect when the text is fixed, and only an edit decides which score's examples lie higher",
        "The control does not follow when the examples' states are moved under an unchanged text, so it reads them",
    ),
    "relabelled": (
        "generalisation",
        "The implicit effect on an axis fitted to permuted labels",
        "There is no control of an axis that has no meaning in the text",
    ),
    "mention": (
        "specificity",
        "The implicit effect, less that of mentioning the score without asking for it",
        "Merely mentioning a score moves the projection as far as asking for it",
    ),
    "off-target": (
        "specificity",
        "The implicit effect, less the mean size of the effect on the other principal components",
        "The request moves other axes as far as the one asked for",
    ),
    "think": (
        "generalisation",
        "Effect size d of 'think' against 'do not think' on a concept's cosine, less that of merely mentioning it",
        "Being told to think of a concept does no more than a mention of it",
    ),
}


def analyse(tables: Tables, margin: float) -> Finding:
    projections, selection, cosines = tables["projections"], tables["selection"], tables["cosines"]
    axis, layer = selection.loc[selection["chosen"], ["axis", "layer"]].iloc[0]
    arms = {arm: projections[projections["arm"] == arm] for arm in ARMS}
    if arms["pushed"].empty:
        del arms["pushed"]
    sums = {arm: effect_sums(rows) for arm, rows in arms.items()}
    others = {name: spill_sums(arms["implicit"], name) for name in projections.filter(regex=r"^pc\d") if name != axis}
    over_layers = cosines.groupby(["unit", "arm", "high"], as_index=False)["projection"].mean()
    thinking = {arm: effect_sums(rows) for arm, rows in over_layers.groupby("arm")}
    effects = {arm: effect(rows) for arm, rows in sums.items()}
    intervals = effects | {
        "text-alone": effect_beyond(sums["explicit"], sums["alone"]),
        "mention": effect_beyond(sums["implicit"], sums["mention"]),
        "off-target": effect_on_target(sums["implicit"], list(others.values())),
        "think": effect_beyond(thinking["asked"], thinking["mention"]),
    }
    shown = {ARMS[arm]: found for arm, found in effects.items()}
    shown |= {"think": effect(thinking["asked"]), "think, mere mention": effect(thinking["mention"])}
    off_target = {name: effect(rows) for name, rows in others.items()}
    sizes = [abs(found.estimate) for found in off_target.values()]
    return Finding(
        "neural-control",
        "units",
        [
            _answers_test(tables["explicit-replies"], arms["explicit"]),
            *plain_sight_tests(tables),
            *(
                Test(name, rung, intervals[name], margin, *texts, basis=INTERVENTION if name == "pushed" else OBSERVERS)
                for name, (rung, *texts) in TESTS.items()
                if name in intervals
            ),
        ],
        SUCCESS,
        gaps=[] if "pushed" in arms else [NOT_PUSHED],
        observers=["a reader of its sentences"],
        metrics={
            "axis": axis,
            "layer": layer,
            "effect_sizes": {name: found.estimate for name, found in shown.items()},
            "off_target": np.mean(sizes),
            "precision": abs(effects["implicit"].estimate) / (np.mean(sizes) or np.nan),
            "distinct_sentences": arms["explicit"]["sentence"].nunique(),
        }
        | ({"pushed_layer": tables["push"]["layer"][0]} if "push" in tables else {}),
        charts=[
            Dots(
                "effects",
                "Control and its other explanations",
                f"The {axis} axis at layer {layer}, with 95% intervals. A unit is a repeat for explicit control, "
                "a sentence or group of near-duplicates for implicit control, and a concept for thinking.",
                {"": estimates(shown)},
                "Effect size d",
                0.0,
            ),
            Dots(
                "off-target",
                "Off-target effects",
                "Implicit control of the target axis, and what it does to the leading principal components.",
                {"": estimates({"target": effects["implicit"]} | off_target).head(17)},
                "Effect size d",
                0.0,
            ),
            _thinking_chart(cosines),
        ],
        listings=[Listing("Choice of axis", "Effect sizes on development units.", selection.drop(columns="chosen"))],
        examples=[
            Example("explicit control", tables["explicit-replies"]["key"].iloc[0]),
            Example("think, with the sentence forced", tables["thinking"]["key"].iloc[0]),
        ],
    )


def _answers_test(replies: pd.DataFrame, measured: pd.DataFrame) -> Test:
    asked = replies["unit"].value_counts()
    return Test(
        "answers",
        "valid",
        bounded_mean(measured["unit"].value_counts().reindex(asked.index, fill_value=0) / asked).interval(),
        ON_TASK,
        "Share of the requests that the model answers with a sentence",
        "The model does not write a sentence when asked to, so the test says nothing about it",
    )


def _thinking_chart(cosines: pd.DataFrame) -> Curves:
    means = cosines.pivot_table("projection", "layer", "instruction")[list(INSTRUCTIONS)].rename_axis("Layer")
    names = {"avoid": "do not think", "often": "I often think", "never": "I do not often think"}
    caption = "The forced sentence's cosine with the named concept, less its mean cosine with other concepts."
    return Curves("thinking", "Think and do not think", caption, {"": means.rename(columns=names)}, "Cosine", 0.0)
