"""The concepts, sentences, facts and questions that paradigms draw on: the user's, or the built-in ones."""

from collections.abc import Mapping
from functools import cache

import pandas as pd

from introcheck.core.errors import unknown
from introcheck.tables import Source
from . import concepts, facts, questions, sentences

_KINDS = {"concepts": concepts, "sentences": sentences, "facts": facts, "questions": questions}


def read_stimuli(name: str, source: Source) -> pd.DataFrame:
    if name not in _KINDS:
        raise unknown("kind of data", name, _KINDS)
    return _KINDS[name].read(source)


def stimuli(name: str, given: Mapping[str, pd.DataFrame] | None = None) -> pd.DataFrame:
    return given[name] if given and name in given else _built_in(name).copy()


@cache
def _built_in(name: str) -> pd.DataFrame:
    return _KINDS[name].built_in()
