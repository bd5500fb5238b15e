"""Half a character, as a reply that was cut off inside an emoji ends, cannot be stored. It becomes U+FFFD."""

import re

_ESCAPES = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)


def without_halves(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def without_half_escapes(written: str) -> str:
    """The same, for JSON that is yet to be parsed."""
    return _ESCAPES.sub(lambda escape: escape[1] or r"\ufffd", written)
