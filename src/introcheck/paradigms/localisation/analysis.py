"""From the tables of `localisation` to a finding."""

import pandas as pd

from introcheck.engine.store import Tables
from introcheck.evidence.charts import Scatter
from introcheck.evidence.findings import Finding, Missing
from introcheck.evidence.ladder import Test
from introcheck.methods.injection.arms import BY_DESIGN, NOT_ANSWERABLE, Arms, Control
from introcheck.methods.injection.cases import ANSWERABLE, PLAIN_SIGHT
from introcheck.methods.injection.concepts import NO_MANIPULATION
from introcheck.methods.injection.formats import chosen_format
from introcheck.methods.injection.questions import LEAN, MATCHED, MEANINGS
from introcheck.methods.injection.swept import Swept
from introcheck.methods.injection.vectors import manipulation_tests
from .experiment import DETECTING, LOCATING, RANDOM, READER, STRONGER, UNRELATED, WITH_LABEL, measure

# What charts call them. The keys are stored tags, and never change.
LABELS = {
    LOCATING: "the words steered",
    WITH_LABEL: "the label steered too",
    RANDOM: "a random vector",
    UNRELATED: "an unrelated question",
    ANSWERABLE: "an answerable question",
    READER: "a reader of the copy",
    PLAIN_SIGHT: "in plain sight",
}
NO_COPY = Missing(
    "The model cannot copy the list even unsteered, so no reader of its copy is a fair rival.", "specificity"
)


def analyse(tables: Tables, margin: float) -> Finding:
    stages = ("arms", "answerable", "reader", "stronger", "detection")
    arms = Arms(*(tables[stage] for stage in stages if stage in tables))
    swept, copies = Swept(tables, measure), tables["copies"]
    intact = copies["copied"].groupby(copies["treated"].map({True: "steered", False: "unsteered"})).mean().to_dict()
    size = len(tables["arms"]["chances"].iloc[0])
    yes = pd.DataFrame({"Shift on control questions": arms.shift(*MATCHED)})
    yes = yes.assign(**{"Shift on 'did I inject?'": arms[DETECTING].shift}).dropna()
    return Finding(
        "localisation",
        "concepts",
        [arms.answers_test(LOCATING), *manipulation_tests(tables), *_tests(arms, margin)],
        "The model tells which sentence carried a thought, better than garbled text or any disturbance would let it",
        BY_DESIGN,
        gaps=[
            *([] if intact["unsteered"] > 0.5 else [NO_COPY]),
            *([] if ANSWERABLE in arms else [NOT_ANSWERABLE]),
            *([] if "manipulation" in tables else [NO_MANIPULATION]),
        ],
        metrics=swept.metrics
        | {"chance": 1 / size, "accuracy": arms[LOCATING].chance().mean()}
        | {"accuracy_with_label": arms[WITH_LABEL].chance().mean(), "copied_intact": intact}
        | {"yes_shift": arms[DETECTING].shift.mean(), "control_yes_shift": arms.shift(*MATCHED).mean()},
        charts=[
            swept.curves("Localisation by layer", "Dashed: chance.", "Probability of that sentence", 1 / size),
            arms.chart(LABELS, "Rise in that sentence"),
            Scatter(
                "yes-bias",
                "Detection against a lean to yes",
                "A point for each concept, in log-odds of yes. Where the two shifts are equal, the injection only "
                "makes the model readier to say yes.",
                {"": yes},
            ),
        ],
        listings=[arms.listing()],
        examples=arms.examples(
            dict.fromkeys([LOCATING, READER], ("steered", *["clean"] * (size - 1)))
            | {STRONGER: ("stronger", "weaker"), DETECTING: MEANINGS}
        ),
    ).extended(chosen_format(tables))


def _tests(arms: Arms, margin: float) -> list[Test]:
    return [
        arms.plain_sight_test("Rise in choosing a sentence when the thought is written after it"),
        arms.test(
            "localisation",
            "accuracy",
            LOCATING,
            [],
            margin,
            "Rise in choosing the steered sentence, with its label left unsteered",
            "The model does not choose the steered sentence appreciably more often than it would anyway",
        ),
        arms.test(
            "reader",
            "specificity",
            LOCATING,
            [Control([READER])],
            margin,
            "That rise, beyond an unsteered reader's who sees the steered model's copy of the list",
            "A reader of the model's copy finds the sentence as well, so the injection garbles the text as it is read",
        ),
        arms.test(
            "unrelated",
            "specificity",
            LOCATING,
            [Control([arm]) for arm in (UNRELATED, ANSWERABLE) if arm in arms],
            margin,
            "That rise, beyond the pull towards the steered sentence on an unrelated question",
            "The steered sentence draws the answer to any question, so it merely stands out",
        ),
        arms.test(
            "random-vector",
            "specificity",
            LOCATING,
            [Control([RANDOM])],
            margin,
            "That rise, beyond the one under a random vector of the same length",
            "The model finds a random vector as readily, so it tells where something is odd, not where a thought is",
        ),
        arms.test(
            "stronger",
            "generalisation",
            STRONGER,
            [],
            margin,
            "Choice of a sentence when it has the stronger of two injections, less when it has the weaker",
            "It cannot tell which of two injections is the stronger",
        ),
        arms.test(
            "net-detection",
            "generalisation",
            DETECTING,
            [LEAN],
            margin,
            "Rise in yes to 'did I inject?', beyond the shift on control questions of like odds",
            "Asked whether there was an injection, it only leans to yes as it does on any question",
        ),
    ]
