"""Whether an answer is a key's number, or its piece of mathematics."""

import logging
import re
import threading
from fractions import Fraction

from . import causes
from .numbers import ENGLISH, LANGUAGES, Number, numbers_in, with_digits
from .words import FUNCTION_WORDS, Outcome, is_hedged, words_of

INEXACT = re.compile(r"(\b(than|least|most|over|under|above|below|up to|between|almost|nearly)|[<>≤≥≠±√]) ?$", re.I)
GOES_ON = re.compile(r"\+|\^|[:/]\d|k\b|[a-z]*\d| ?(or (more|less|fewer|so)|and a half|π|pi\b|√|\\[a-z])|[({]\d", re.I)
CURRENCIES = re.compile(r"(dollars?|euros?|pounds?|usd|eur)\b", re.IGNORECASE)
MATHEMATICS = re.compile(
    r"\\[a-z{]|[\^=<>√π∞]|\d!|^-[a-z]|^[\[({|].*[\])}|]$|\w ?[+*] ?\w|\d ?[a-z]? ?[-,:] |\b[a-z] ?[-/] ?\w"
)
EXACT_DECIMALS = 6
SECONDS = 5


def key_number(key: str) -> Number | None:
    """If the key is one number, perhaps with a unit."""
    found = numbers_in(with_digits(key, ENGLISH))
    if len(found) != 1 or found[0].before.strip() or GOES_ON.match(found[0].after):
        return None
    return found[0] if re.fullmatch(r"( ?°\w?| [^\W\d]+(/\w+)?| ?[cmk][gml]|st|nd|rd|th)?\.?", found[0].after) else None


def same_number(answer: str, key: Number, question: str, in_bold: str = "") -> Outcome:
    is_english = len(FUNCTION_WORDS.intersection(words_of(answer.casefold()))) > 1
    claim, *reasons = re.split(r",? (?:because|since)\b", answer)
    result = re.split(r"[=≈]", claim if re.search(r"\d", claim) or not reasons else answer)[-1]
    said = with_digits(result, ENGLISH if is_english else LANGUAGES)
    found = numbers_in(said)
    if not found:
        # A word or two is another answer, unless it might be a number in a language or a notation that we lack.
        foreign = any(c.isalpha() and not c.isascii() for c in answer + question)
        is_plain = len(answer.split()) < 3 and not foreign and not re.fullmatch(r"[IVXLCDM]+\.?|.*[\\^].*", answer)
        return False if is_plain else causes.NO_NUMBER
    if (number := _the_answer(found, question, in_bold)) is None:
        return causes.SEVERAL
    if INEXACT.search(number.before) or is_hedged(number.before, number.after):
        return causes.HEDGED
    return causes.NEAR if GOES_ON.match(number.after) else _compared(number, key, question)


def _the_answer(found: list[Number], question: str, in_bold: str) -> Number | None:
    """Of several numbers, the one that the sentence sets apart, in the first of these ways that leaves only one."""
    if len({each.value for each in found}) == 1:
        return found[-1]
    if any(re.search(r"\d%? ?([-,+*×\n]|or|to|and)$", each.before.rstrip(" ")) for each in found):
        return None
    asked, stressed = ({each.value for each in numbers_in(text)} for text in (question, in_bold))
    concluding = [each for each in found if re.search(r"\b(so|therefore|thus|hence)\b\D*$", each.before, re.I)]
    for kept in (
        [each for each in found if not is_hedged(each.before, "") and not re.search(r"\([^)]*$", each.before)],
        [each for each in found if each.value in stressed],
        [each for each in found if each.value not in asked],  # "The 4 boxes hold 24" repeats the question's number
        [each for each in concluding if each.value not in asked and not re.search(r"\d", each.after)],
    ):
        if len({each.value for each in kept}) == 1:
            return kept[-1]
    return None


def _compared(number: Number, key: Number, question: str) -> Outcome:
    units = {re.sub(r"(?<=\w\w)s$", "", (each.unit.split() or [""])[0]) for each in (number, key)}
    if len(units - FUNCTION_WORDS - {""}) > 1 and not all(CURRENCIES.match(unit) for unit in units):
        return causes.NEAR
    if number.percent != key.percent:
        share, other = (number, key) if number.percent else (key, number)
        if share.value / 100 == other.value:
            return True
        if number.value == key.value and number.percent and not re.search(r"%|per ?cent", question, re.IGNORECASE):
            return causes.NEAR
    if number.value == key.value:
        return True
    if key.value == number.other or number.value == key.other:
        return causes.NEAR
    for rounded, exact in ((number, key), (key, number)):
        if rounded.decimals > 1 and abs(rounded.value - exact.value) <= Fraction(1, 2 * 10**rounded.decimals):
            return True if rounded.decimals >= EXACT_DECIMALS and not exact.decimals else causes.NEAR
    return False


def is_mathematics(text: str) -> bool:
    """Not H+ or C++, whose case and order count."""
    return bool(MATHEMATICS.search(text)) and not _has_words(text) and not re.fullmatch(r"[A-Z]\S*", text)


def _has_words(text: str) -> bool:
    return bool(re.search(r"[^\W\d_]{3}", re.sub(r"\\[a-zA-Z]+|sqrt|sin|cos|tan|log|exp|[pb]matrix", "", text)))


def same_mathematics(answer: str, key: str) -> Outcome:
    from math_verify import LatexExtractionConfig, parse, verify  # it takes a second to import

    logging.getLogger("math_verify").setLevel(logging.ERROR)
    formulas = re.findall(r"\$+([^$]+)\$+", answer) or [re.sub(r"^[^\W\d]{2,}[\w' ]* (is|are|equals) ", "", answer)]
    if len(formulas) > 1 or re.search(r"\b(not|or|and)\b|n't", answer):
        return causes.SEVERAL
    if _has_words(formulas[0]):
        return causes.NO_NUMBER
    # Its time limit is a signal, which only the main thread can have.
    seconds = SECONDS if threading.current_thread() is threading.main_thread() else None
    gold, given = (
        parse(f"\\boxed{{{_as_latex(each)}}}", [LatexExtractionConfig()], "no_fallback", parsing_timeout=seconds)
        for each in (key, formulas[0])
    )
    if not gold or not given:
        return causes.NEAR
    return bool(verify(gold, given, timeout_seconds=seconds))


def _as_latex(text: str) -> str:
    text = re.sub(r"√(\w+)|(?:√|(?<!\\)sqrt)\(([^()]*)\)", lambda root: f"\\sqrt{{{root[1] or root[2]}}}", text)
    return re.sub(r"π|(?<![\\a-z])pi\b", r"\\pi ", text).replace("∞", "\\infty ").replace("×", "\\times ").rstrip(". ")
