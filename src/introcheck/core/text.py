"""Measuring text, and making it fit to store or to quote."""

import re
from bisect import bisect_left

CHARACTERS_A_TOKEN = 4  # where no tokenizer is at hand
WORD = r"[\u3040-\u9fff]|\S+"  # Chinese and Japanese have no spaces, so their characters count
_ESCAPES = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)


def as_clause(sentence: str) -> str:
    """To stand inside another sentence. An opening abbreviation, such as AUROC, keeps its capitals."""
    return sentence if re.match("[A-Z]{2}", sentence) else sentence[:1].lower() + sentence[1:]


def shared_length(first: str, second: str) -> int:
    """Of their common beginning."""
    if first == second:
        return len(first)
    return bisect_left(range(len(first)), True, key=lambda at: first[: at + 1] != second[: at + 1])


def without_halves(text: str) -> str:
    """A reply that was cut off inside an emoji ends in half a character, which becomes U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def without_half_escapes(written: str) -> str:
    """The same, for JSON that is yet to be parsed."""
    return _ESCAPES.sub(lambda escape: escape[1] or r"\ufffd", written)
