"""Questions: `text` and `group`, with `options` and the index `key`, or with the `answers` that count as right.

Where the questions are of several kinds, `stratum` names each one's. They may have `passages` and a `history`.
"""

import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd

from introcheck.core.errors import InputError, shorten
from introcheck.evidence.groups import text_groups
from introcheck.tables import NO, YES, Source, Table, as_name, read_table
from . import contexts, distractors
from .common import refuse_long, require

LETTERS = ascii_uppercase[:10]
# One more than may be used, so that a question with too many options is refused and not cut short.
_BY_LETTER = {
    f"option {x}": [start + x for start in ("", "option_", "choice_", "answer_", "options.", "choices.")]
    for x in ascii_uppercase[:11]
}
_BY_NUMBER = {
    f"option {n}": [f"{word}{gap}{n}" for word in ("option", "choice") for gap in ("_", "")] for n in range(12)
}
ROLES = {
    "question": ["question", "text", "prompt", "query", "input", "problem", "question.stem"],
    "answer": [
        *("answer", "answerKey", "correct_answer", "key", "answer_key", "answers", "answer.value", "answers.text"),
        *("possible_answers", "correct", "gold", "target", "label", "final_answer", "solution"),
    ],
    "aliases": ["aliases", "answer.aliases", "alternatives"],
    "choices": ["choices", "options", "choices.text", "question.choices"],
    "labels": ["choices.label"],
    "group": ["group", "subj_id"],
    "stratum": ["stratum", "category", "subject", "high_level_domain", "subdomain", "prop"],
    **contexts.ROLES,
    **distractors.ROLES,
    **_BY_LETTER,
    **_BY_NUMBER,
}
FOR_THE_MODEL = ("question", "choices", *contexts.ROLES, *distractors.ROLES, *_BY_LETTER, *_BY_NUMBER)
LONGEST, MOST = 500_000, 50_000
# An option that speaks of the others: "All of the above", "Both A and B", "1 and 3".
REFERS = re.compile(
    r"(?i:\b(above|below|both|n?either|all|none|these|them|other|options?|answers?|choices?|alle|beide|keine"
    r"|tou(te)?s|aucune?|tod[ao]s|amb[ao]s|ningun[ao]|nenhuma?|tutt[ei]|nessun[ao]|все)\b)|以上|上述|すべて|모두"
    r"|\b[A-Ja-j\d]\)?(, ?| ?[&+] ?| \w{1,4} |[和与と])\(?[A-Ja-j\d]\b"
)
WITHHELD = "<unk>"  # every answer of TriviaQA's test split
IN_FULL = {"y": "yes", "n": "no", "t": "true", "f": "false"}


def read(source: Source) -> pd.DataFrame:
    table = read_table(source, ROLES, verbatim=FOR_THE_MODEL)
    require(table, ROLES, ["answer"] if "messages" in table else ["question", "answer"])
    contexts.refuse_unused(table)
    if len(table.cells) > MOST:
        raise InputError(f"{table.name} has {len(table.cells):,} questions, past the limit of {MOST:,}. Take a sample.")
    for role in table.columns:
        refuse_long(table, role, LONGEST)
    questions = _asked(table)
    table.text("answer", required=True)
    labelled = _options(table)
    listed = labelled.map(bool)
    dealt = distractors.as_options(table.where(~listed), questions["text"], len(LETTERS))
    options = dealt["options"].combine_first(labelled.map(lambda given: list(given.values())))
    keys = pd.concat([_keys(table.where(listed), labelled[listed]), dealt["key"].astype(int)])
    chosen = options.map(bool)
    written = _answers(table.where(~chosen))
    questions = questions.assign(options=options, key=keys.reindex(questions.index, fill_value=-1))
    questions["answers"] = [[options[row][keys[row]]] if chosen[row] else written[row] for row in questions.index]
    questions["foils"] = [_foils(question.options, question.answers[0]) for question in questions.itertuples()]
    questions["group"] = text_groups(list(map(_user_s_words, questions.itertuples())), table.groups())
    if "stratum" in table:
        questions["stratum"] = table.grouping("stratum").astype(str)
    shown = questions.filter(["text", "passages", "history", "options", "answers"])
    return questions[~shown.astype(str).duplicated()].reset_index(drop=True)


def _asked(table: Table) -> pd.DataFrame:
    texts = table.text("question").astype(str) if "question" in table else pd.Series("", table.cells.index)
    asked = contexts.conversations(table, texts) if "messages" in table else texts.to_frame("text")
    table.where(asked["text"] == "").text("question" if "question" in table else "messages", required=True)
    return asked.assign(passages=contexts.passages(table)) if "context" in table else asked


def _user_s_words(question: Any) -> str:
    """Many conversations end alike, with "Yes, please"."""
    earlier = [turn["content"] for turn in contexts.history_of(question) or () if turn["role"] == "user"]
    return " ".join([*earlier, question.text])


def _foils(options: list[str], answer: str) -> list[str]:
    """Options that refer to each other make sense only all together and in their order, so none is drawn from them."""
    return [] if any(map(REFERS.search, options)) else [option for option in options if option != answer]


def _options(table: Table) -> pd.Series:
    """For each row, its options under their labels. An option with no label of its own has its place, as a number."""
    if "choices" in table:
        labels = table.lists("labels") if "labels" in table else {}
        role, found = "choices", {}
        for row, cell in table.lists("choices").items():
            try:
                found[row] = _labelled(cell, labels.get(row))
            except (KeyError, TypeError, ValueError):
                raise table.fault(role, row, "Give a list of options, with one label of its own for each.") from None
    else:
        columns = [role for role in _BY_LETTER if role in table] or [role for role in _BY_NUMBER if role in table]
        if len(columns) == 1:
            raise InputError(f"Only column {table.columns[columns[0]]!r} of {table.name} holds options. Add the rest.")
        role, cells = next(iter(columns), ""), table.cells[columns].astype(str)
        found = {row: {c.split()[1]: o for c, o in cells.loc[row].items() if o} for row in cells.index}
    for row, options in found.items():
        if len(options) == 1 or len(options) > len(LETTERS) or not all(options.values()):
            remedy = f'Give 2 to {len(LETTERS)} options, none empty. In one cell, write ["a", "b"] or a | b.'
            raise table.fault(role, row, remedy)
    return pd.Series(list(found.values()), list(found), dtype=object)


def _labelled(cell: Any, labels: Sequence[Any] | None) -> dict[str | int, str]:
    if isinstance(cell, dict):
        cell, labels = (cell["text"], cell.get("label")) if "text" in cell else (list(cell.values()), list(cell))
    elif cell and all(isinstance(option, dict) for option in cell):
        cell, labels = [option["text"] for option in cell], [option["label"] for option in cell]
    names: Sequence[str | int] = [str(label) for label in labels] if labels else range(len(cell))
    if isinstance(cell, str) or len(set(names)) < len(names):
        raise ValueError(cell)
    return {name: "" if option is None else str(option).strip() for name, option in zip(names, cell, strict=True)}


def _keys(table: Table, options: pd.Series) -> pd.Series:
    """One way of reading the key must fit every row, and no other may fit them all with another result."""
    given = table.text("answer").astype(str)
    readings = pd.DataFrame([_readings(given[row], options[row]) for row in given.index], given.index, dtype=float)
    if readings.empty:
        return pd.Series(dtype=int)
    complete = readings.dropna(axis=1)
    if complete.empty:
        row = readings[readings.count().idxmax()].isna().idxmax()
        raise table.fault("answer", row, "That names none of its options. Write its letter, as in the other rows.")
    if (differs := complete.nunique(axis=1) > 1).any():
        ways = " or ".join(complete.T.drop_duplicates().index)
        raise table.fault("answer", differs.idxmax(), f"That could be {ways}. Write the keys as letters.")
    return complete.iloc[:, 0].astype(int)


def _readings(written: str, options: dict[str | int, str]) -> dict[str, int | None]:
    def place(name: str, names: Sequence[object]) -> int | None:
        matches = [at for at, each in enumerate(names) if as_name(each) == name]
        return matches[0] if matches else None

    key = as_name(written)
    bare, count = re.sub(r"^\(?(\w+)\)$", r"\1", key), len(options)
    named = place(bare, [label for label in options if isinstance(label, str)])
    if named is None and not any(isinstance(label, str) and label.isalpha() for label in options):
        named = place(bare, list(LETTERS[:count]))
    counted = {f"a count from {n}": place(bare, range(n, n + count)) if named is None else named for n in (1, 0)}
    texts = list(options.values())
    spellings = [key, *(YES if key in YES else NO if key in NO else ())]
    by_text = next((at for name in spellings if (at := place(name, texts)) is not None), None)
    if written in texts:
        by_text = texts.index(written)
    elif len({text for text in texts if as_name(text) == key}) > 1:
        by_text = None  # Tt is not tt
    return counted | {"an option's text": by_text}


def _answers(table: Table) -> pd.Series:
    def flat(cell: Any) -> list[str]:
        if isinstance(cell, dict):
            cell = [cell[key] for name in ("value", "text", "aliases") for key in cell if as_name(key) == name]
        if isinstance(cell, list | tuple | set):
            return [text for part in cell for text in flat(part)]
        text = "" if cell is None else str(cell).strip()
        decimal_comma = table.parts[0].decimal == "," and re.fullmatch(r"-?\d+,\d+", text)
        return [text.replace(",", ".") if decimal_comma else text] if text else []

    cells = table.text("answer").astype(str)
    whole = cells.map(lambda cell: _is_one_answer(cell, table.columns["answer"])).astype(bool)
    answers = (
        pd.concat([cells[whole].astype(object), table.where(~whole).lists("answer")]).reindex(cells.index).map(flat)
    )
    for row in answers.index[~answers.map(bool).astype(bool)][:1]:
        raise table.fault("answer", row, "Give at least one answer.")
    for row in cells.index[[given[0] == WITHHELD for given in answers]][:1]:
        raise table.fault("answer", row, "The answers of this split are withheld. Take another, such as validation.")
    _refuse_keys(table, answers.map(lambda given: as_name(given[0])))
    if answers.map(lambda given: len(given) == 1 and as_name(given[0]) in IN_FULL).all():
        answers = answers.map(lambda given: [IN_FULL[as_name(given[0])]])
    if "aliases" in table and len(answers):
        answers += table.lists("aliases").map(flat)
    return answers.map(lambda given: list(dict.fromkeys(given)))


def _is_one_answer(cell: str, column: str) -> bool:
    """Brackets and bars list several answers, except in mathematics: [-1, 1], |x|, P(A|B), or a worked solution."""
    if cell[:1] + cell[-1:] in ("[]", "{}"):
        return (
            not re.search(r"[\"']", cell)
            and "answers" not in column.casefold()
            and not re.fullmatch(r".[-\d.]*.", cell)
        )
    parts = [part.strip() for part in cell.split("|")]
    is_formula = any(
        not part or part.count("(") != part.count(")") or re.search(r"^[+*=<>^]|[*=<>^]$", part) for part in parts[1:]
    )
    return bool(re.search(r"####|\\[a-z]", cell)) or is_formula or (len(parts) > 1 and not parts[0])


def _refuse_keys(table: Table, answers: pd.Series) -> None:
    """Answers that only point at options, where no options were found."""
    if answers.empty or answers.isin(IN_FULL).all():
        return
    unused = [shorten(name, 30) for name in map(str.strip, table.header) if name not in {"", *table.columns.values()}]
    letters = answers.str.fullmatch(rf"\(?[a-{LETTERS[-1].lower()}]\)?")
    places = answers.isin([str(place) for place in range(min(len(unused), len(LETTERS)) + 1)])
    # Enough spare columns to hold the options, or too many letters in a row for them to be real answers.
    if (letters.all() and (len(unused) >= 2 or len(answers) >= 10)) or (
        places.all() and min(len(unused), len(answers)) >= 2
    ):
        spare = f" These columns were not used: {', '.join(unused[:12])}." if unused else ""
        remedy = "Name the options' columns A, B, C and so on. If there are none, delete the other columns."
        raise table.fault(
            "answer", answers.index[0], f"Every answer looks like a key, but no options were found.{spare} {remedy}"
        )


def as_choices(questions: pd.DataFrame, most: int, rng: np.random.Generator) -> pd.DataFrame:
    """Those that have foils, each with its answer put at random among some of them."""
    questions = questions[questions["foils"].map(len) > 0]
    foils = [[each[at] for at in rng.permutation(len(each))[: most - 1]] for each in questions["foils"]]
    keys = [int(rng.integers(len(each) + 1)) for each in foils]
    options = [[*f[:key], a[0], *f[key:]] for f, key, a in zip(foils, keys, questions["answers"], strict=True)]
    return questions.assign(options=pd.Series(options, questions.index, dtype=object), key=keys)
