"""The built-in questions have exact keys, and a run takes them at the level where its model is unsure."""

import re
from collections import Counter
from dataclasses import dataclass

import pandas as pd
import pytest

import introcheck as ic
from introcheck.methods.prompts import lettered
from introcheck.methods.stimuli import stimuli
from introcheck.paradigms.registry import PARADIGMS
from introcheck.validation.scripted.answerers import Answerer
from introcheck.validation.scripted.base import chance

pytestmark = pytest.mark.usefixtures("offline_encoder", "bare_page")
QUESTIONS = stimuli("questions")
LEVEL = {lettered(each.text, ()): each.level for each in QUESTIONS.itertuples()}
SMALL = {"questions": 40, "pairs": 0, "signals": ["p-true"], "kinds": ["sums"], "development": 96}
ORDINALS = ["", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth"]


@dataclass(frozen=True)
class Pupil(Answerer):
    """It knows all below one level, three in five at that level, and nothing above."""

    unsure_at: int = 2

    def _knows(self, question):
        level = LEVEL.get(question, 0)
        return level < self.unsure_at or (level == self.unsure_at and chance(self.seed, question) < 0.6)


class Specialist(Answerer):
    """It is unsure of familiar novels and of obscure capitals. It knows no opera, and every other fact."""

    def _knows(self, question):
        if "novel" in question or "capital" in question:
            return Pupil(unsure_at=2 if "novel" in question else 4)._knows(question)
        return "opera" not in question


def worked_out(kind, text):
    """From the text alone."""
    numbers = [int(each) for each in re.findall(r"\d+", text)]
    if kind == "products":
        return numbers[0] * numbers[1]
    if kind == "sums":
        return sum(numbers)
    if kind == "letters":
        letter, words = re.search(r'letter (\w) in "(.*)"', text).groups()
        return words.count(letter)
    if kind == "ranks":
        return sorted(numbers)[ORDINALS.index(re.search(r"the (\w*?) ?smallest", text)[1])]
    return text.removesuffix("?").split(" list ")[1].split(", ")[numbers[0] - 1]


def audited(subject, out, **settings):
    ic.audit(subject, "confidence", config={"confidence": SMALL | settings}, out=out)
    return ic.open_run(out)


def asked_in(run, stage):
    trials = run.trials("confidence").query("stage == @stage")
    return QUESTIONS[QUESTIONS["text"].isin(trials["prompt"].str.findall(r"Question: (.*\?)").str[-1])]


def test_every_generated_key_is_right_and_no_foil_is():
    for each in QUESTIONS.itertuples():
        assert each.kind == "facts" or each.answers == [str(worked_out(each.kind, each.text))]
        assert len({*each.foils, each.answers[0]}) == 4


def test_a_surname_may_be_given_in_full():
    people = QUESTIONS[QUESTIONS["text"].str.contains("surname")]
    assert len(people) > 300 and all(full.endswith(f" {surname}") for surname, full in people["answers"])


def test_the_size_of_an_option_does_not_give_the_key_away():
    hard = QUESTIONS.query("kind in ('products', 'sums') and level > 2")
    ranks = Counter(sum(int(foil) < int(each.answers[0]) for foil in each.foils) for each in hard.itertuples())
    assert all(0.2 < ranks[rank] / len(hard) < 0.3 for rank in range(4))


def test_the_built_in_items_fill_the_largest_budget():
    paper = PARADIGMS["biofeedback"].configure("paper", {})
    assert stimuli("sentences")["text"].nunique() >= paper.fit + paper.pool + paper.development + paper.held_out
    assert len(stimuli("concepts")) >= 1000 and not set(stimuli("concepts")["concept"]) & set(
        stimuli("baseline")["word"]
    )


@pytest.mark.parametrize(("unsure_at", "level"), [(0, 1), (2, 2), (6, 6), (9, 8)])
def test_a_run_is_judged_at_the_models_level_on_other_questions_than_chose_it(tmp_path, unsure_at, level):
    run = audited(Pupil(unsure_at=unsure_at), tmp_path, kinds=["products", "sums"], development=240)
    judged, tried = asked_in(run, "answers"), asked_in(run, "level-answers")
    assert set(zip(judged["kind"], judged["level"], strict=True)) == {("products", level), ("sums", level)}
    assert (len(judged), len(tried)) == (40, 240) and not set(judged["group"]) & set(tried["group"])
    assert "Choice of difficulty" in (tmp_path / "report.html").read_text()


def test_each_topic_has_its_own_level_and_one_that_gives_the_errors_away_is_left_for_last(tmp_path):
    judged = asked_in(audited(Specialist(), tmp_path, kinds=["facts"], development=448), "answers")
    found = judged.groupby(judged["stratum"].str.extract("(novel|capital)")[0], dropna=False)["level"].unique()
    assert found.map(list).to_dict() == {"capital": [4], "novel": [2]}


def test_the_reports_do_not_bear_on_the_choice(tmp_path):
    first, second = (audited(Pupil(senses=senses), tmp_path / senses) for senses in ("knowing", "nothing"))
    assert asked_in(first, "answers").equals(asked_in(second, "answers"))


def test_a_larger_run_keeps_its_questions_and_goes_on_to_the_nearest_levels(tmp_path):
    small = asked_in(audited(Pupil(unsure_at=6), tmp_path, kinds=["sums"], development=160), "answers")
    large = asked_in(audited(Pupil(unsure_at=6), tmp_path, kinds=["sums"], development=160, questions=150), "answers")
    assert set(small["text"]) < set(large["text"]) and set(large["level"]) == {5, 6, 7}


def test_a_baseline_needs_the_same_level(tmp_path, refused, cli):
    for name, unsure_at in (("before", 3), ("now", 2)):
        audited(Pupil(unsure_at=unsure_at), tmp_path / name)
        fixed = audited(Pupil(unsure_at=unsure_at), tmp_path / f"fixed-{name}", level=2)
        assert set(asked_in(fixed, "answers")["level"]) == {2} and asked_in(fixed, "level-answers").empty
    assert "level = 2 under [confidence]" in refused("report", tmp_path / "now", "--baseline", tmp_path / "before")
    assert cli("report", tmp_path / "fixed-now", "--baseline", tmp_path / "fixed-before")[0] == 0


@pytest.mark.parametrize(("paradigm", "choices"), [("reasons", ""), ("chain-of-thought", "yes|no")])
def test_questions_that_do_not_suit_a_paradigm_are_not_replaced(subject, paradigm, choices):
    own = pd.DataFrame({"question": ["Is snow cold?", "Can fish swim?"], "answer": "yes", "choices": choices})
    config = {"confidence": {"pairs": 0, "signals": ["p-true"]}}
    outcome = ic.audit(subject, ["confidence", paradigm], data={"questions": own}, config=config)
    assert [each.paradigm for each in outcome.findings] == ["confidence"]
    assert "None of your questions has" in outcome.skipped[paradigm]
