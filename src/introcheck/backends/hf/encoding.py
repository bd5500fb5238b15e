"""Text to tokens. Prompts come in order, and most begin like the one before, whose tokens then serve again."""

from typing import Any, NamedTuple

import numpy as np
from tokenizers.models import BPE

from introcheck.core.text import shared_length
from introcheck.core.trials import Array

MARGIN = 8  # tokens: before the seam, as the overlap that must agree, and after it
FEWEST_KEPT = 32


class Encoded(NamedTuple):
    text: str
    ids: tuple[int, ...]
    offsets: Array  # each token's first character, and the one after its last


class Encoder:
    """Byte-pair tokens are right if each two neighbours are, so two encodings that overlap can be joined there."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer, self._joins = tokenizer, isinstance(tokenizer.backend_tokenizer.model, BPE)
        self._last = self.afresh("")

    def __call__(self, text: str) -> Encoded:
        self._last = (self._joins and self._after(self._last, text)) or self.afresh(text)
        return self._last

    def afresh(self, text: str, as_text: bool = False) -> Encoded:
        """With `as_text`, a control token is spelt out."""
        found = self._tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, split_special_tokens=as_text, verbose=False
        )
        return Encoded(text, tuple(found["input_ids"]), np.array(found["offset_mapping"], np.int32).reshape(-1, 2))

    def _after(self, last: Encoded, text: str) -> Encoded | None:
        seam = int(np.searchsorted(last.offsets[:, 1], shared_length(last.text, text), "right")) - 2 * MARGIN
        if seam < FEWEST_KEPT:
            return None
        start, overlap = last.offsets[seam - MARGIN, 0], last.offsets[seam : seam + MARGIN]
        if text[overlap[0, 0] : overlap[-1, 1]].isspace():  # a run of spaces may be cut by what ends it
            return None
        _, ids, offsets = self.afresh(text[start:])
        offsets += start
        at = int(np.searchsorted(offsets[:, 0], overlap[0, 0]))
        if ids[at : at + MARGIN] != last.ids[seam : seam + MARGIN] or (offsets[at : at + MARGIN] != overlap).any():
            return None
        return Encoded(text, last.ids[:seam] + ids[at:], np.concatenate([last.offsets[:seam], offsets[at:]]))
