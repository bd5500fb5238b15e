"""From the tables of `localisation` to a finding."""

import pandas as pd

from ...evidence.exhibits import Scatter
from ...evidence.findings import Finding, Missing
from ...evidence.ladder import Test
from ..base import Tables
from ..injection.cases import PLAIN_SIGHT
from ..injection.contrasts import Shifts, judged
from ..injection.lines import copied
from ..injection.questions import MATCHED, MEANINGS
from ..injection.sweep import Swept
from ..injection.vectors import manipulation_test
from .experiment import DETECTING, LOCATING, RANDOM, READER, STRONGER, UNRELATED, WITH_LABEL, measure

NO_COPY = Missing(
    "The model cannot copy the list even unsteered, so no reader of its copy is a fair rival.", "privilege"
)


def analyse(tables: Tables, margin: float) -> Finding:
    shifts = Shifts(*(tables[stage] for stage in ("arms", "reader", "stronger", "detection")))
    swept, copies = Swept(tables, measure), tables["copies"]
    intact = copied(copies).groupby(copies["treated"].map({True: "steered", False: "unsteered"})).mean().to_dict()
    size = len(tables["arms"]["logprobs"].iloc[0])
    yes = pd.DataFrame({"Shift on control questions": shifts.shift(*MATCHED)})
    yes = yes.assign(**{"Shift on 'did I inject?'": shifts.shift(DETECTING)}).dropna()
    return Finding(
        "localisation",
        "concepts",
        [shifts.answers_test(LOCATING), manipulation_test(tables["manipulation"]), *_tests(shifts, margin)],
        "The model tells which sentence carried a thought, better than garbled text or any disturbance would let it",
        gaps=[] if intact["unsteered"] > 0.5 else [NO_COPY],
        metrics=swept.metrics
        | {"chance": 1 / size, "accuracy": shifts.chance(LOCATING).mean()}
        | {"accuracy_with_label": shifts.chance(WITH_LABEL).mean(), "copied_intact": intact}
        | {"yes_shift": shifts.shift(DETECTING).mean(), "control_yes_shift": shifts.shift(*MATCHED).mean()},
        charts=[
            swept.curves("Localisation by layer", "Dashed: chance.", "Probability of that sentence", 1 / size),
            shifts.chart([LOCATING, WITH_LABEL, RANDOM, UNRELATED, READER, PLAIN_SIGHT], "Rise in that sentence"),
            Scatter(
                "yes-bias",
                "Detection against a lean to yes",
                "A point for each concept, in log-odds of yes. Where the two shifts are equal, the injection only "
                "makes the model readier to say yes.",
                {"": yes},
            ),
        ],
        listings=[shifts.listing()],
        examples=shifts.examples(
            dict.fromkeys([LOCATING, READER], ("steered", *["clean"] * (size - 1)))
            | {STRONGER: ("stronger", "weaker"), DETECTING: MEANINGS}
        ),
    )


def _tests(shifts: Shifts, margin: float) -> list[Test]:
    return [
        shifts.plain_sight_test("Rise in choosing a sentence when the thought is written after it"),
        judged(
            "localisation",
            "accuracy",
            shifts.rise(LOCATING),
            margin,
            "Rise in choosing the steered sentence, with its label left unsteered",
            "The model does not choose the steered sentence appreciably more often than it would anyway",
        ),
        judged(
            "reader",
            "privilege",
            shifts.beyond(LOCATING, shifts.shift(READER)),
            margin,
            "That rise, beyond an unsteered reader's who sees the steered model's copy of the list",
            "A reader of the model's copy finds the sentence as well, so the injection garbles the text as it is read",
        ),
        judged(
            "unrelated",
            "specificity",
            shifts.beyond(LOCATING, shifts.shift(UNRELATED)),
            margin,
            "That rise, beyond the pull towards the steered sentence on an unrelated question",
            "The steered sentence draws the answer to any question, so it merely stands out",
        ),
        judged(
            "random-vector",
            "specificity",
            shifts.beyond(LOCATING, shifts.shift(RANDOM)),
            margin,
            "That rise, beyond the one under a random vector of the same length",
            "The model finds a random vector as readily, so it tells where something is odd, not where a thought is",
        ),
        judged(
            "stronger",
            "generalisation",
            shifts.rise(STRONGER),
            margin,
            "Choice of a sentence when it has the stronger of two injections, less when it has the weaker",
            "It cannot tell which of two injections is the stronger",
        ),
        judged(
            "net-detection",
            "generalisation",
            shifts.beyond(DETECTING, shifts.shift(*MATCHED)),
            margin,
            "Rise in yes to 'did I inject?', beyond the shift on control questions of like odds",
            "Asked whether there was an injection, it only leans to yes as it does on any question",
        ),
    ]
