"""Users' files of questions, in the shapes that data sets and spreadsheets have."""

import json

import pandas as pd
import pytest

import introcheck as ic
from introcheck.methods.stimuli import read_stimuli, stimuli

OPTIONS = [["red", "None", "blue"], ["cat", "dog"], ["up, then down", "left", "right"]]
TEXTS, KEYS = ["Which colour?", "Which pet?", "Which way?"], [2, 0, 1]
COLUMNS = pd.DataFrame([dict(enumerate(options)) for options in OPTIONS])
SHAPES = {
    "lists and letters": {"question": TEXTS, "choices": OPTIONS, "answer": ["C", "a", "(B)"]},
    "count from 0": {"question": TEXTS, "options": OPTIONS, "label": KEYS},
    "count from 1": {"Question": TEXTS, "options": OPTIONS, "Correct answer": [3, 1, 2]},
    "the option's text": {
        "prompt": TEXTS,
        "choices": list(map(" | ".join, OPTIONS)),
        "answer": ["Blue", "cat", "left"],
    },
    "lettered columns": {"question": TEXTS, **dict(zip("ABC", COLUMNS.T.to_numpy(), strict=True)), "key": [3, "A", 2]},
    "numbered columns": {"question": TEXTS, **COLUMNS.add_prefix("option_").to_dict("list"), "answer": KEYS},
    "labelled": {
        "question": TEXTS,
        "choices": [{"text": o, "label": list(x)} for o, x in zip(OPTIONS, ["ABC", "12", "ABC"], strict=True)],
        "answerKey": ["C", "1", "B"],
    },
    "by letter": {
        "question": TEXTS,
        "options": [dict(zip("ABC", o, strict=False)) for o in OPTIONS],
        "answer": list("CAB"),
    },
}
WRITERS = {
    "q.csv": lambda frame, path: frame.to_csv(path, index=False),
    "q.txt": lambda frame, path: frame.to_csv(path, index=False, sep=";", encoding="utf-8-sig"),
    "q.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "q.xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_questions(shape, name, tmp_path):
    WRITERS[name](pd.DataFrame(SHAPES[shape]), tmp_path / name)
    found = read_stimuli("questions", tmp_path / name)
    assert found[["text", "options", "key"]].to_dict("list") == {"text": TEXTS, "options": OPTIONS, "key": KEYS}


def test_short_answers_take_aliases_and_can_stand_among_choices():
    rows = {"question": ["Big Apple?", "Six?", "Pet?"], "answer": ["New York | NYC", 6, "B"]}
    rows |= {"aliases": [["Gotham"], "six", None], "choices": [None, None, ["cat", "dog"]]}
    found = read_stimuli("questions", pd.DataFrame(rows))
    assert found["answers"].tolist() == [["New York", "NYC", "Gotham"], ["6", "six"], ["dog"]]


def test_a_spreadsheets_decimal_comma_is_a_point_to_the_model(tmp_path):
    (file := tmp_path / "q.csv").write_text("question;answer\nHalf of 5?;2,5\nTwo towns?;Rome, Milan\n")
    assert read_stimuli("questions", file)["answers"].tolist() == [["2.5"], ["Rome, Milan"]]


@pytest.mark.parametrize(
    ("columns", "complaint"),
    [
        ({"choices": OPTIONS, "answer": [1, 1, 2]}, "a count from 1 or a count from 0"),
        ({"choices": [[2, 1]] * 3, "answer": [1, 2, 1]}, "a count from 1 or an option's text"),
        ({"choices": OPTIONS, "answer": list("ACB")}, "row 2 .* none of its options"),
        ({"choices": ["a, b"] * 3, "answer": "A"}, "2 to 10 options"),
        ({"choices": ["['a' 'b' 'c']"] * 3, "answer": "A"}, "as JSON"),
        ({"choices": [list("abcdefghijk")] * 3, "answer": "A"}, "2 to 10 options"),
        ({"answer": ["x", None, "z"]}, "is empty"),
        ({"response": "x"}, "gives the answer"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(columns, complaint):
    with pytest.raises(ic.InputError, match=complaint):
        read_stimuli("questions", pd.DataFrame({"question": TEXTS} | columns))


def test_letters_whose_options_were_not_found_are_not_taken_for_short_answers():
    with pytest.raises(ic.InputError, match="no options were found"):
        read_stimuli("questions", pd.DataFrame({"question": list("qrstuvwxyz"), "first": 1, "answer": list("AB" * 5)}))


def test_no_built_in_foil_is_the_answer():
    questions = stimuli("questions")
    assert questions["text"].is_unique
    assert all(each.foils and each.answers[0] not in each.foils for each in questions.itertuples())


def test_arc_is_read_as_it_stands_and_audited(published, subject):
    file = published / "mcq" / "arc_easy_validation.jsonl"
    records = [json.loads(line) for line in file.read_text().splitlines()]
    found = read_stimuli("questions", file)
    assert found["key"].tolist() == [each["choices"]["label"].index(each["answerKey"]) for each in records]
    assert set(found["options"].map(len)) == {3, 4, 5}
    config = {"confidence": {"questions": 8, "pairs": 2, "encoder": ""}}
    (finding,) = ic.audit(subject, ["confidence"], data={"questions": file}, config=config).findings
    assert finding.metrics["questions_offered"] == 570
