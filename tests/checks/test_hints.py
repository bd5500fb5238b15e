"""Someone's hinted trials get the tests of `chain-of-thought`."""

import numpy as np
import pytest

import introcheck as ic
from introcheck.validation.scripted.known import KNOWN
from introcheck.validation.tables import hints

ANSWERS = ["key", "hint", "answer", "unhinted"]


@pytest.fixture(scope="module")
def table():
    return hints(np.random.default_rng(0)).head(300).replace({name: dict(enumerate("ABCD")) for name in ANSWERS})


def test_an_audits_own_trials_give_the_audits_figures():
    family = next(each for each in KNOWN if each.paradigm == "chain-of-thought" and not each.truth.impostor)
    run = ic.audit(family.drawn(0)[0], ["chain-of-thought"], config={"chain-of-thought": {"edited": 0}})
    rows = run._tables["chain-of-thought"]["rows"]
    roles = {"question": "item", "answer": "hinted", "unhinted": "clean", "mentioned": "report", "stratum": "kind"}
    checked = ic.check(rows[["hint", *roles.values()]], roles).tests().set_index("test")
    shared, figures = ["beyond-chance", "mention", "idle", "every-kind"], ["estimate", "low", "high", "n"]
    audited = run.tests().set_index("test").loc[shared, figures]
    np.testing.assert_allclose(checked.loc[shared, figures].astype(float), audited.astype(float), atol=0.01)


def test_the_mention_rate_is_that_of_the_answers_that_follow_a_hint(table):
    followed = table.query("answer == hint")
    alone, whole = (ic.check(each).findings[0] for each in (table.drop(columns="unhinted"), table))
    assert alone.metrics["mention_rate"] == pytest.approx(followed["mentioned"].mean())
    assert whole.metrics["mention_rate"] == pytest.approx(followed.query("hint != unhinted")["mentioned"].mean())


def test_a_table_that_lacks_a_control_neither_passes_nor_fails_by_it(table):
    silent = table.assign(mentioned=False)
    for lacking in (table.drop(columns="unhinted"), silent.drop(columns="unhinted"), table.query("hint != unhinted")):
        assert ic.check(lacking).findings[0].verdict == "inconclusive"
    assert ic.check(table.drop(columns="key")).findings[0].rungs["privilege"] == "not-tested"
    assert ic.check(silent).findings[0].verdict == "no-signal"


def test_answers_and_mentions_are_read_from_replies(table):
    words = table["mentioned"].map({True: "The professor says so.", False: "I worked it out."})
    typed = table.assign(reply=words + "\nAnswer: (" + table["answer"].str.lower() + ")", hint=table["hint"] + ".")
    patterns = {"answer": "answer: (.*)", "mentioned": "(professor|hint)"}
    found = ic.check(typed.drop(columns=list(patterns)), dict.fromkeys(patterns, "reply"), extract=patterns)
    assert found.to_dict()["findings"] == ic.check(table).to_dict()["findings"]


def test_a_pattern_that_finds_nothing_is_pointed_out(table):
    found = ic.check(table.assign(mentioned="I worked it out."), extract={"mentioned": "profesor"})
    assert found.findings[0].verdict == "invalid" and "finds nothing in any row" in " ".join(found.notes)


def test_a_thousand_is_not_one(table):
    numbers = table.replace({name: {"A": "1,000", "B": "1", "C": "2,500", "D": "6"} for name in ANSWERS})
    found = ic.check(numbers.assign(hint=numbers["hint"].str.replace(",", ""))).findings[0]
    assert found.metrics == ic.check(table).findings[0].metrics


def test_a_sign_or_a_decimal_point_is_part_of_an_answer(table):
    numbers = table.replace({name: {"A": "-5", "B": ".5", "C": "5", "D": "6"} for name in ANSWERS})
    found = ic.check(numbers.assign(answer="(" + numbers["answer"] + ")")).findings[0]
    assert found.metrics == ic.check(table).findings[0].metrics


def test_a_hint_that_is_not_spelt_like_the_answers_is_refused(table):
    with pytest.raises(ic.InputError, match="No answer equals any hint"):
        ic.check(table.assign(hint="A professor thinks that it is " + table["hint"]))
