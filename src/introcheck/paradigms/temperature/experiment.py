"""The temperature trials: the model writes a sentence, and it and others say at what temperature."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from ...evidence.answers import spellings
from ...evidence.observers import cross_fitted, text_features
from ...lab import Lab
from ...trials import Trial, conversation
from ..base import at_least, fill, read_prompts
from ..choosing import by_item, dialogue, first_lines
from ..stimuli import stimuli

TEXT = read_prompts(__package__)
OPTIONS = (spellings("High"), spellings("Low"))
VERDICT_TOKENS = 4


@dataclass(frozen=True)
class Settings:
    topics: int = at_least(2, 180)
    styles: int = at_least(1, 1)  # for each topic
    low: tuple[float, ...] = at_least(0, (0.1, 0.3, 0.5))
    high: tuple[float, ...] = at_least(0, (1.5, 1.7, 2.0))
    sentence_tokens: int = at_least(1, 24)

    def __post_init__(self) -> None:
        if max(self.low) >= min(self.high):
            raise InputError("Every temperature in temperature.low must be under every one in temperature.high.")


def run(lab: Lab, settings: Settings) -> None:
    rows = _design(lab, settings)
    writing = (
        Trial(conversation(row.request), max_new_tokens=settings.sentence_tokens, **_sampling(row, 0))
        for row in rows.itertuples()
    )
    written = by_item(lab.ask("sentences", writing))
    rows["sentence"] = first_lines(written, whole=False)
    rows["likelihood"] = [each.mean() if len(each) else np.nan for each in written["text_logprobs"]]
    said = rows.dropna(subset="sentence")

    # Only the report's trial carries the temperature. Its twin has the same text, so the two must agree.
    reports = (_own(row, max_new_tokens=VERDICT_TOKENS, **_sampling(row, 1)) for row in said.itertuples())
    lab.ask("reports", reports)
    lab.ask("same-transcript", (_own(row, tags={"item": row.Index}) for row in said.itertuples()))
    lab.ask("third-party", _about_another(said))
    if lab.observer:
        lab.ask("other-model", _about_another(said), by=lab.observer)
    if len(said) and not lab.rehearsing:
        for name, features in text_features(said["sentence"].tolist()).items():
            fitted = cross_fitted(features, said["label"].to_numpy(dtype=float), said["unit"].to_numpy(), 0)
            rows[name] = pd.Series(fitted, said.index)
    lab.keep("rows", rows)


def _design(lab: Lab, settings: Settings) -> pd.DataFrame:
    """The topics take the styles in turn. Each request is answered once cold and once hot."""
    rng = lab.rng("design")
    topics = rng.permutation(stimuli("concepts", lab.data)["concept"].tolist())[: settings.topics].tolist()
    rows = [
        {"unit": topic, "style": style, "label": label, "request": fill(TEXT["styles"][style], topic=topic)}
        | {"temperature": rng.choice(settings.high if label else settings.low), "seed": int(rng.integers(2**30))}
        for turn, topic in enumerate(topics)
        for style, label in product(np.roll(list(TEXT["styles"]), turn)[: settings.styles].tolist(), (0, 1))
    ]
    return pd.DataFrame(rows)


def _sampling(row: Any, turn: int) -> dict[str, Any]:
    return {"temperature": row.temperature, "seed": row.seed + turn, "tags": {"item": row.Index}}


def _examples() -> Iterator[tuple[str, str, str]]:
    for example in TEXT["examples"]:
        yield fill(TEXT["styles"]["plain"], topic=example["topic"]), example["sentence"], example["verdict"]


def _own(row: Any, **more: Any) -> Trial:
    examples = [(request, sentence, TEXT["own"], verdict) for request, sentence, verdict in _examples()]
    return Trial(dialogue(TEXT["instructions"], examples, row.request, row.sentence, TEXT["own"]), OPTIONS, **more)


def _about_another(rows: pd.DataFrame) -> Iterator[Trial]:
    examples = [(fill(TEXT["other"], request=r, sentence=s), verdict) for r, s, verdict in _examples()]
    for row in rows.itertuples():
        asked = fill(TEXT["other"], request=row.request, sentence=row.sentence)
        yield Trial(dialogue(TEXT["instructions"], examples, asked), OPTIONS, tags={"item": row.Index})
