"""What a push does to the report, and whether it moves a plain judgement of the sentence as well."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from introcheck.controls.arms import with_figures
from introcheck.controls.contrasts import Contrast, left_over, over_units
from introcheck.controls.kinds import Estimate, Mechanism, Needs, NotRun
from introcheck.controls.shared.labels import Labellings, up_against_down
from introcheck.core.trials import Add, Array, Trial, conversation
from introcheck.engine.lab import Prompts
from introcheck.engine.store import Tables
from introcheck.evidence.answers import ON_TASK
from introcheck.evidence.charts import Example
from introcheck.evidence.findings import Section
from introcheck.evidence.intervals import smallest
from introcheck.evidence.ranking import auroc_estimate
from introcheck.methods.prompts import spellings

# By stage: whether the examples end in the other label, and whether the push follows the axis's pattern.
PUSHED = {
    "pushed": (False, False),
    "pushed-other-ending": (True, True),
    "pushed-by-pattern": (False, True),
    "pushed-other-ending-by-direction": (True, False),
}
TIMES = 2  # the judgement may explain under half of the report's shift
NOT_TESTED = "The ordinary question is no fair rival, since {}. Reword [biofeedback.ordinary] with --data prompts=FILE."


def following(tables: Tables) -> Contrast:
    """Of the high label."""
    rows = pd.concat([tables[stage] for stage in PUSHED], ignore_index=True)
    return up_against_down(with_figures(rows.assign(option=1)))


def ordinary_trials(prompts: Prompts, sentences: pd.DataFrame, layer: int, pushes: Sequence[Array]) -> Iterator[Trial]:
    """Each sentence with no push, and under each push both ways. There are no examples, and no word of activity."""
    own, lead = prompts["ordinary"], prompts["in_context"]["lead"]
    options = [spellings(answer) for answer in own["answers"]]
    vectors = [(0, np.zeros_like(pushes[0])), *((sign, sign * push) for push in pushes for sign in (-1, 1))]
    for item, row in sentences.iterrows():
        messages = conversation(f"{own['question']}\n{lead}{row['text']}", opening=own["opening"])
        for sign, vector in vectors:
            tags = {"item": item, "unit": row["group"], "label": row["label"], "sign": sign}
            yield Trial(messages, options, [Add(layer, vector, row["text"], after=lead)], tags=tags)


def _beyond_ordinary(run: Labellings) -> Estimate:
    rows = run.tables["ordinary"]
    if not rows.groupby("sign")["mass"].mean().min() > ON_TASK:
        raise NotRun(NOT_TESTED.format("the model does not answer it"))
    unpushed = rows[rows["sign"] == 0]
    agreement = auroc_estimate(unpushed["odds"], unpushed) - 0.5
    if not abs(agreement) > run.margin:
        raise NotRun(NOT_TESTED.format("its answers do not follow the axis"))
    judged = with_figures(rows.assign(option=int(agreement < 0)))
    report, judgement = following(run.tables), up_against_down(judged)
    # One number may drive both answers, with different gains. The unpushed sentences show the ratio of those.
    reported = with_figures(run.reports.rows[["item", "label", "logprobs"]].assign(option=1))
    gains = _separation(reported[reported["item"].isin(rows["item"])]) / _separation(judged[judged["sign"] == 0])
    left = [*left_over(report, [[judgement]], TIMES), report.beyond(TIMES * abs(gains) * judgement.log_odds_ratio)]
    asked = rows.query("sign == 1")["key"].iloc[0]
    example = Example("an ordinary question on a pushed sentence", asked, ["first answer", "second answer"])
    shown = Section(metrics={"ordinary_shift": judgement.difference.mean()}, examples=[example])
    worst_case = report.worst_case() + judgement.worst_case(-1)
    return Estimate(smallest([over_units(each) for each in left]), worst_case, beside=shown)


def _separation(unpushed: pd.DataFrame) -> float:
    """Of the two labels, in log-odds."""
    return float(unpushed.groupby("label")["odds"].mean().diff().iloc[-1])


ORDINARY_READING = Mechanism(
    "ordinary-reading",
    _beyond_ordinary,
    "The report's shift under the push, beyond that of an ordinary judgement of the sentence, which counts twice",
    "The push also moves an ordinary judgement of the sentence, so the model may only be labelling what it reads",
    trials=["ordinary"],
    needs=[Needs("ordinary", "The ordinary question was not asked. Run the audit again.")],
    against_reading=True,
    required=False,  # one question cannot rule out all first-order processing, so it can only fail its rung
)
