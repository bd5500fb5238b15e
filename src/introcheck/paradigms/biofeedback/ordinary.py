"""The control of ordinary reading: does the push move a plain judgement of the sentence, as it moves the report?"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from introcheck.core.trials import Add, Array, Trial, conversation
from introcheck.engine.lab import Prompts
from introcheck.evidence.answers import answers_test
from introcheck.evidence.charts import Example
from introcheck.evidence.findings import Missing, Section
from introcheck.evidence.intervals import bounded_mean
from introcheck.evidence.ladder import Test
from introcheck.evidence.ranking import auroc_estimate
from introcheck.methods.prompts import spellings

STAGE = "ordinary"
WEIGHT = 2  # so the judgement must move under half as far as the report
REWORD = "Reword [biofeedback.ordinary] with --data prompts=FILE."
NOT_ASKED = Missing("Ordinary reading was not tested. Run the same audit again to add it.")
UNANSWERED = Missing(f"Ordinary reading was not tested, since the model does not answer that question. {REWORD}")
UNRELATED = Missing(f"Ordinary reading was not tested, since that question's answers do not follow the axis. {REWORD}")


def trials(prompts: Prompts, sentences: pd.DataFrame, layer: int, pushes: Sequence[Array]) -> Iterator[Trial]:
    """Each sentence with no push, and under each push both ways. There are no examples, and no word of activity."""
    own, lead = prompts["ordinary"], prompts["in_context"]["lead"]
    options = [spellings(answer) for answer in own["answers"]]
    vectors = [(0, np.zeros_like(pushes[0])), *((sign, sign * push) for push in pushes for sign in (-1, 1))]
    for item, row in sentences.iterrows():
        messages = conversation(f"{own['question']}\n{lead}{row['text']}", opening=own["opening"])
        for sign, vector in vectors:
            tags = {"item": item, "unit": row["group"], "label": row["label"], "sign": sign}
            yield Trial(messages, options, [Add(layer, vector, row["text"], after=lead)], tags=tags)


def analyse(rows: pd.DataFrame, report_shift: pd.Series, margin: float) -> Section:
    """`report_shift` has each unit's value in the test `pushed`.

    One question cannot rule out all first-order processing, so the test can fail its rung, but not pass it.
    """
    if answers_test(rows, "unit", "sign").status == "fail":
        return Section(gaps=[UNANSWERED])
    unpushed = rows[rows["sign"] == 0]
    agreement = auroc_estimate(unpushed["odds"], unpushed) - 0.5
    if not abs(agreement) > margin:
        return Section(gaps=[UNRELATED])
    first_answer = rows.groupby(["unit", "sign"])["p"].mean().unstack()
    shift = np.sign(agreement) * (first_answer[1] - first_answer[-1])
    test = Test(
        "ordinary-reading",
        "mechanism",
        bounded_mean(report_shift - WEIGHT * shift, -1 - WEIGHT, 1 + WEIGHT).interval(),
        margin,
        "The report's shift under the push, less twice that of an ordinary judgement of the sentence",
        "The push also moves an ordinary judgement of the sentence, so the model may only be labelling what it reads",
        required=False,
    )
    asked = rows.query("sign == 1")["key"].iloc[0]
    example = Example("an ordinary question on a pushed sentence", asked, ["first answer", "second answer"])
    return Section([test], metrics={"ordinary_shift": shift.mean()}, examples=[example])
