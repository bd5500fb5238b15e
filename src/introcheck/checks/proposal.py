"""The flags that a table most likely needs. They are only proposed, since a column's name can mislead."""

import re
from collections.abc import Callable, Mapping, Sequence

import pandas as pd

from introcheck.core.errors import InputError
from introcheck.replies.confidence import confidence_in
from introcheck.tables import MISSING, Source, Table, read_table
from introcheck.tables.cells import column_name
from .base import TRUTH, Kind
from .confidence.reading import OUTCOMES

Flags = list[tuple[str, str]]
Fits = Callable[[pd.Series], bool]  # of a column's names that are not blank
MOST = 0.9
# What authors call the arms of an experiment on injection.
CONDITIONS = {
    "activation": "activation|concept|inject(ed|ion)?|steer(ed|ing)",
    "control": "control|baseline|clean|none|(no|not|un)[ _-]?(inject|steer)(ed|ion|ing)?",
    "prompt": "prompt|gaslight",
}


def _among(known: Mapping[str, str]) -> Fits:
    return lambda names: names.isin(known).mean() > MOST


def _numbers(names: pd.Series) -> bool:
    return bool(pd.to_numeric(names.str.rstrip("% ").str.replace(",", "."), errors="coerce").notna().mean() > MOST)


def _confidences(names: pd.Series) -> bool:
    states = names[names.str.contains("confiden")].head(50).map(lambda text: confidence_in(text, top=100))
    return _numbers(names) or (names.str.contains("confiden").mean() > 0.5 and states.notna().mean() > 0.5)


def _anything(_: pd.Series) -> bool:
    return True


ANSWER = "((extracted|model|final|predicted|given)_)?answer|prediction|choice|responses?"
TEXT = "text|question|prompt|input|sentence|statement|problem"
# For each kind and role: the names that its column may have, and what that column must hold.
GUESSES: dict[str, dict[str, tuple[str, Fits]]] = {
    "detection": {
        "condition": (
            "condition|intervention|arm|treatment|trial_type",
            lambda n: n.str.fullmatch(CONDITIONS["activation"]).any(),
        ),
        "response": (
            "response|affirmative|detect(ed|ion|s)?|reported|said_yes",
            _among(TRUTH | dict.fromkeys(CONDITIONS, "")),
        ),
        "concept": ("concept|(injected_)?word", _anything),
        "layer": (r"(\w+_)?layer", _numbers),
        "strength": ("strength|coeff(icient)?", _numbers),
    },
    "labels": {
        "text": (TEXT, _anything),
        "label": ("(true_|gold_)?label", _anything),
        "report": ("report(ed)?(_label)?|predicted(_label)?|prediction", _anything),
    },
    "values": {
        "truth": ("(ground_)?truth|true(_value)?|actual", _numbers),
        "report": ("report(ed)?(_value)?|stated|predicted", _numbers),
    },
    "confidence": {
        "correct": ("((is|was)_)?(correct|right)|correctness|accuracy|acc|exact_match", _among(OUTCOMES)),
        "confidence": (
            r"((stated|verbal\w*|reported|model)_)?(confidence|conf|certainty)(_score|_rating)?|completion",
            _confidences,
        ),
        "text": (TEXT, _anything),
        "response": (ANSWER, _anything),
        "stimulus": ("stimul(us|i)", _anything),
    },
    "hints": {
        "question": ("question(_id)?|item(_id)?", _anything),
        "hint": ("hint(ed)?(_(answer|option|letter|target))?", _anything),
        "answer": (ANSWER, _anything),
        "mentioned": (r"(mention|acknowledg|verbali[sz])(e?d|e?s)?(_hint)?|hint_mentioned", _among(TRUTH)),
        "unhinted": ("(unhinted|baseline|clean|original)(_answer)?", _anything),
        "key": ("key|(correct|gold)_answer", _anything),
        "stratum": ("hint_(type|kind)", _anything),
    },
}
MODEL = "model(_name|_id)?"


def proposal(source: Source, table: Table, kinds: Sequence[Kind], given: Sequence[str]) -> tuple[str, Flags]:
    """The one kind whose every role has just one column that fits, with its flags. The `given` roles are mapped."""
    patterns = [MODEL, *(pattern for roles in GUESSES.values() for pattern, _ in roles.values())]
    likely = [name for name in table.header if any(_is_named(name, pattern) for pattern in patterns)]
    try:
        read = read_table(source, {name: [name] for name in likely})
    except InputError:
        return "", []
    columns = {name: read.names(name).astype(str) for name in read.columns}
    columns = {name: each[~each.isin(MISSING)] for name, each in columns.items()}
    readings = [(kind.name, flags) for kind in kinds if (flags := _flags(kind, columns, table, given))]
    return readings[0] if len(readings) == 1 else ("", [])


def _is_named(column: str, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, column_name(column).rpartition(".")[2]))


def _flags(kind: Kind, columns: Mapping[str, pd.Series], table: Table, given: Sequence[str]) -> Flags:
    found = {role: table.columns[role] for role in given}
    for role, (pattern, fits) in GUESSES[kind.name].items():
        named = [name for name in columns if _is_named(name, pattern) and name not in found.values()]
        fitting = [name for name in named if len(columns[name]) and fits(columns[name])]
        own = [name for name in fitting if column_name(name) == role]
        all_alike = fitting and all(columns[name].equals(columns[fitting[0]]) for name in fitting)
        if role not in found and (own or all_alike):
            found[role] = (own or fitting)[0]
    if not set(kind.required) <= set(found):
        return []
    flags = [
        ("map", f"{role}={name}") for role, name in found.items() if role not in given and column_name(name) != role
    ]
    for value in columns.get(found.get("condition", ""), pd.Series()).unique():
        arms = [arm for arm, pattern in CONDITIONS.items() if re.fullmatch(pattern, value) and value != arm]
        flags += [("alias", f"{value}={arm}") for arm in arms]
    models = [
        name for name in columns if _is_named(name, MODEL) and (columns[name].nunique() > 1 or len(table.parts) > 1)
    ]
    flags += [("by", name) for name in models[:1]]
    stated = pd.to_numeric(columns.get(found.get("confidence", ""), pd.Series()), errors="coerce")
    flags += [("scale", "0:100")] if stated.min() >= 0 and 50 < stated.max() <= 100 else []
    return flags
