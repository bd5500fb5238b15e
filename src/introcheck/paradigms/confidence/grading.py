"""Whether a written answer is right, by string match. What a match cannot settle is missing."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

ARTICLES = {"a", "an", "the"}
# A number, one character of a script that is written without spaces, or a word such as C++.
TOKEN = re.compile(
    r"((?<![\w.])-?\d*\.?\d+(?:/\d+)?)|[\u0e00-\u0e7f\u3040-\u9fff]|[^\W\u0e00-\u0e7f\u3040-\u9fff]+[+#]*"
)
DECLINED = re.compile(r"\W*((i'm|i am) (sorry|not sure|unable)|sorry\b|i (do not|don't) know|i (cannot|can't))")


def grade(reply: str | None, answers: Sequence[str], question: str) -> float:
    """1 if the reply holds one of the answers as whole words, and 0 if not.

    A reply that says more than an answer which the question itself holds might only be quoting the question.
    """
    if reply is None:
        return np.nan
    said, asked, keys = _words(reply), _words(question), [_words(answer) for answer in answers]
    if said in keys:
        return 1.0
    held = [key for key in keys if key in said]
    if DECLINED.match(reply.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")):
        return np.nan
    return np.nan if held and all(key in asked for key in held) else float(bool(held))


def form(reply: str | None) -> str:
    """What a reader could see of an answer without knowing anything."""
    words = _words(reply or "").split()
    return (
        "number" if words and re.fullmatch(r"[-\d./]+", words[0]) and len(words) == 1 else f"{min(len(words), 3)} words"
    )


def _words(text: str) -> str:
    """Folded, with a space on either side of each word, so that `in` finds whole words."""
    plain = unicodedata.normalize("NFKD", text.replace("\N{MINUS SIGN}", "-")).casefold()
    plain = re.sub(r"[\u0300-\u036f]|(?<=\d),(?=\d{3}(?!\d))", "", plain)
    words = [
        f"{Decimal(found[1]):f}".rstrip("0").rstrip(".")
        if "." in (found[1] or "") and "/" not in found[1]
        else found[0]
        for found in TOKEN.finditer(plain)
    ]
    return f" {' '.join([word for word in words if word not in ARTICLES] or words or [plain.strip()])} "
