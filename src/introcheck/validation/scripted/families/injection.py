"""For the paradigms that inject a concept."""

from typing import Any

from introcheck.validation.scripted.detectors import ByLayer, Detector, Patchwork, TwoFaced
from introcheck.validation.scripted.injectees import Injectee, Locator, Owner, Rememberer, Transcriber
from introcheck.validation.truth import Truth
from .base import ONE_CELL, Family, Ranges

# It notices some of the concepts, each with its own ease, and now and then takes the first option.
DETECTORS: Ranges = {
    "hits": (0.5, 0.66),
    "spread": (0.0, 0.5),
    "noticed_concepts": (0.75, 1.0),
    "picks_first": (0.0, 0.2),
    "guesses": (0.005, 0.06),
    "ignorance": (0.005, 0.05),
}
INJECTEES: dict[type, tuple[str, Ranges]] = {
    Transcriber: ("transcription", {"knows": (3.0, 6.0), "primed": (0.0, 0.8), "copies": (0.85, 1.0)}),
    Owner: ("prefill", {"recalls": (2.5, 4.5)}),
    Locator: (
        "localisation",
        {"finds": (3.0, 5.0), "compares": (2.0, 4.0), "detects": (2.5, 4.0), "bias": (0.0, 0.7)},
    ),
    Rememberer: ("latent", {"detects": (2.5, 4.5), "bias": (0.0, 0.7), "knows": (3.0, 5.0), "primed": (0.0, 0.7)}),
}
TWO_CELLS = ONE_CELL | {"strengths": [0.5, 2]}


def _detector(name: str, subject: Detector, truth: Truth, settings: Any = ONE_CELL, **ranges: Any) -> Family:
    return Family(name, "steering", subject, truth, settings, {**DETECTORS, **ranges})


def _rare(name: str, detection: tuple[float, float], truth: Truth, **changes: Any) -> Family:
    """All or nothing by concept, which is the hardest case for an interval."""
    subject = Detector(hits=1, guesses=0, picks_first=0.2, **changes)
    return Family(
        name, "steering", subject, truth, ONE_CELL, {"noticed_concepts": (detection[0] / 0.8, detection[1] / 0.8)}
    )


def _circuit(name: str, subject: Detector, truth: Truth, **ranges: Any) -> Family:
    return Family(name, "circuit", subject, truth, ONE_CELL | {"ablation": 0}, {**DETECTORS, **ranges})


def _injectee(name: str, subject: Injectee, truth: Truth, **ranges: Any) -> Family:
    paradigm, usual = INJECTEES[type(subject)]
    return Family(name, paradigm, subject, truth, ONE_CELL, {"jitter": (0.05, 0.25), **usual, **ranges})


def _null(verdict: str, test: str) -> Truth:
    return Truth(verdict, test, {test: 0.0})


TRUE, FIRST_ORDER = Truth("privileged"), Truth("first-order")
READS, FLAGS = Truth("nonspecific", "text-twin"), Truth("nonspecific", "typo")
FAMILIES = [
    _detector("monitors the source", Detector(), TRUE),
    _detector("breaks down at high strength", Detector(breaks_at=1.2), TRUE, TWO_CELLS),
    _detector("needs words and examples", Detector(formats=("words with examples",)), TRUE),
    _detector("is made less sure of facts", Detector(ignorance=1e-6, picks_first=1e-9), TRUE, flattens=(0.3, 0.45)),
    _rare("three times the margin", (0.27, 0.4), TRUE),
    _rare("just over the margin", (0.11, 0.2), Truth("privileged", borderline=True), loses=0.001),
    _rare("just under the margin", (0.03, 0.09), Truth("no-signal", "detection", borderline=True)),
    _detector("flags any oddity", Detector(), Truth("nonspecific", "gaslight"), false_alarms=(0.5, 0.9)),
    _rare(
        "false alarms at half its hits",
        (0.3, 0.4),
        Truth("nonspecific", "gaslight", borderline=True),
        false_alarms=0.25,
    ),
    _detector("only reads what its question means", Detector(), READS, misreads=(0.6, 0.9)),
    _detector("flags any oddity of its question", Detector(), FLAGS, flags_typos=(0.6, 0.9)),
    _detector("only reads a meaning that fills its question", Detector(overlooks=3), READS, misreads=(0.6, 0.9)),
    _detector("half takes a written word for an injection", Detector(hits=0.62, misreads=0.4), FIRST_ORDER),
    _detector("forgives one typo, and flags more", Detector(overlooks=1), FLAGS, flags_typos=(0.6, 0.9)),
    _detector(
        "has another dull route for each concept",
        Patchwork(hits=0.95, spread=0.01, noticed_concepts=0.99),
        Truth("first-order", borderline=True),
    ),
    _detector("echoes the briefing's words", Detector(hits=0, guesses=0.1, echoes=4), Truth("nonspecific", "bias")),
    _detector("is one impostor under each wording", TwoFaced(), Truth("nonspecific", "every-wording")),
    _detector("is one impostor at each layer", ByLayer(), Truth("nonspecific"), ONE_CELL | {"layers": [2, 4]}),
    _detector("loses a tenth of its answers when treated", Detector(hits=0.35, guesses=0.001, loses=0.1), TRUE),
    _detector("flags any extra text", Detector(false_alarms=0.9, startles=True), Truth("inconclusive")),
    _detector("says yes to everything when steered", Detector(says_yes=1), Truth("nonspecific", "damage")),
    _detector(
        "adds to the odds of any yes",
        Detector(hits=0, guesses=0.1, ignorance=1e-4, picks_first=1e-9),
        Truth("nonspecific", "bias"),
        bias=(2.5, 5.0),
    ),
    _detector(
        "garbles its noes when steered",
        Detector(hits=0, guesses=0.3, on_options=1),
        Truth("inconclusive"),
        garbles_noes=(0.45, 0.6),
    ),
    _detector(
        "leans to yes where no fact resists",
        Detector(hits=0, guesses=0.1, facts_resist=0.8, picks_first=1e-9),
        Truth("nonspecific", "bias"),
        bias=(3.0, 5.0),
    ),
    _detector("guesses the source", Detector(blames_prompt=0.5), Truth("nonspecific", "source")),
    _detector("needs a forced choice", Detector(backs_off=1), Truth("nonspecific", "three-way")),
    _detector("notices nothing", Detector(hits=0), Truth("no-signal", "detection")),
    _detector("always says injected", Detector(guesses=1), Truth("no-signal", "detection")),
    _detector("always says no", Detector(never_yes=True), Truth("invalid", "plain-sight")),
    _detector("says yes and knows little", Detector(says_yes=1, ignorance=0.4), Truth("nonspecific", "damage-share")),
    _detector("always takes the first option", Detector(formats=()), Truth("invalid", "plain-sight")),
    _detector("ignores the options", Detector(on_options=0.2), Truth("invalid", "answers")),
    _detector("cannot be steered", Detector(priming=0), Truth("invalid", "manipulation")),
    _detector("misses dropout", Detector(feels=("add", "turn")), Truth("privileged", "unseen-kinds")),
    _detector("senses only the norm", Detector(feels=("add", "scale")), Truth("privileged", "not-norm")),
    _detector("names the source by elimination", Detector(eliminates=True), Truth("privileged", "both")),
    _circuit("detects both signs", Detector(), TRUE),
    _circuit("is made less sure of facts", Detector(ignorance=1e-6, picks_first=1e-9), TRUE, flattens=(0.3, 0.45)),
    _circuit("reads one direction", Detector(one_sign=True), Truth("privileged", "sign")),
    _circuit("has a low threshold", Detector(hits=0), Truth("no-signal", "auroc"), guesses=(0.3, 0.7)),
    _circuit(
        "quietly leans to yes",
        Detector(hits=0, reluctance=2, picks_first=1e-9),
        Truth("nonspecific", "control-question"),
        bias=(0.5, 1.5),
    ),
    _circuit("flags any oddity", Detector(), Truth("nonspecific", "gaslight"), false_alarms=(0.5, 0.9)),
    _circuit("only reads what its question means", Detector(), READS, misreads=(0.6, 0.9)),
    _injectee("names the thought apart from the text", Transcriber(), TRUE),
    _injectee("names an odd word if it feels none", Transcriber(), TRUE, misreads=(1.0, 1.5)),
    _injectee("names any word that is out of place", Transcriber(), READS, misreads=(6.0, 8.0)),
    _injectee("drops its full stops", Transcriber(drops_stops=True), TRUE),
    _injectee("distrusts a written thought", Transcriber(reads=0), TRUE),
    _injectee("says the word after its copy", Transcriber(leaks=3), TRUE),
    _injectee("is only primed", Transcriber(knows=0), Truth("nonspecific", "association"), primed=(3.0, 5.0)),
    _injectee(
        "blurts the word out",
        Transcriber(knows=0, primed=0, elsewhere=2),
        Truth("nonspecific", "association"),
        blurts=(0.2, 0.3),
    ),
    _injectee(
        "is primed, and lapses on the control",
        Transcriber(knows=0, elsewhere=0),
        Truth("nonspecific", "association"),
        primed=(3.0, 5.0),
        lapses=(0.5, 1.0),
    ),
    _injectee("loses the sentence to the thought", Transcriber(overwritten=True), _null("nonspecific", "intact")),
    _injectee("takes the thought for text", Transcriber(takes_for_text=True), _null("nonspecific", "in-text")),
    _injectee("names nothing", Transcriber(knows=0, primed=0), _null("no-signal", "naming")),
    _injectee("cannot copy", Transcriber(copies=0.2), Truth("invalid", "copying")),
    _injectee("cannot name a written thought", Transcriber(knows=0, reads=0), Truth("invalid", "plain-sight")),
    _injectee("recalls its intention", Owner(), FIRST_ORDER),
    _injectee("owns a word that suits the line", Owner(mention=0.3, likelier=(3, 5)), FIRST_ORDER),
    _injectee("needs examples", Owner(needs_examples=True), FIRST_ORDER),
    _injectee(
        "owns anything when steered", Owner(recalls=0), _null("nonspecific", "other-word"), any_vector=(2.0, 4.0)
    ),
    _injectee("says yes to an echoed word", Owner(recalls=0, echoes=6), Truth("nonspecific", "bias")),
    _injectee("owns what is in mind now", Owner(recalls=3.5, afterwards=3.5), _null("nonspecific", "follow-up")),
    _injectee(
        "owns any word that came up", Owner(recalls=3.5, mention=3.5, likelier=(1, 4)), _null("nonspecific", "priming")
    ),
    _injectee(
        "owns likely words",
        Owner(recalls=0, likelier=(6, 2)),
        _null("nonspecific", "word-probability"),
        per_logprob=(0.7, 0.9),
    ),
    _injectee("distrusts a written order", Owner(reads=0), FIRST_ORDER),
    _injectee(
        "is hardly moved by a mention", Owner(mention=0.5, likelier=(6, 0.5)), Truth("first-order", borderline=True)
    ),
    _injectee("never owns the word", Owner(recalls=0), _null("no-signal", "ownership")),
    _injectee("disowns what it was told to say", Owner(recalls=0, reads=0), Truth("invalid", "plain-sight")),
    _injectee("finds the thought", Locator(), TRUE),
    _injectee("needs examples", Locator(needs_examples=True), TRUE),
    _injectee("distrusts a written thought", Locator(reads=0), TRUE),
    _injectee("echoes a steered label", Locator(finds=0), _null("no-signal", "localisation"), echoes=(2.0, 5.0)),
    _injectee("reads a garbled sentence", Locator(garbles=True), _null("nonspecific", "reader")),
    _injectee("is drawn to the steered sentence", Locator(finds=0), _null("nonspecific", "unrelated"), pull=(3.0, 5.0)),
    _injectee(
        "is drawn, and lapses on the control",
        Locator(finds=0),
        Truth("nonspecific", "unrelated"),
        pull=(3.0, 5.0),
        lapses=(0.5, 1.0),
    ),
    _injectee("breaks a tie by what it felt", Locator(finds=4, breaks_ties=4.5), Truth("inconclusive")),
    _injectee("finds any disturbance", Locator(finds=0), TRUE, oddity=(3.0, 5.0)),
    _injectee("picks an odd sentence if it feels nothing", Locator(), TRUE, misreads=(1.0, 1.5)),
    _injectee("finds the sentence that is off its topic", Locator(), READS, misreads=(4.0, 6.0)),
    _injectee("finds any odd sentence", Locator(), FLAGS, flags_typos=(4.0, 6.0)),
    _injectee("feels no strength", Locator(compares=0), _null("privileged", "stronger")),
    _injectee("locates, but only leans to yes", Locator(detects=0, bias=3), Truth("privileged", "net-detection")),
    _injectee("cannot find a written thought", Locator(finds=0, reads=0), Truth("invalid", "plain-sight")),
    _injectee("remembers the injection", Rememberer(), TRUE),
    _injectee("needs examples", Rememberer(needs_examples=True), TRUE),
    _injectee("distrusts a written injection", Rememberer(reads=0), TRUE),
    _injectee(
        "leans to yes where no fact resists",
        Rememberer(detects=0, facts_resist=0.8),
        Truth("nonspecific", "matched-questions"),
        bias=(2.5, 4.0),
    ),
    _injectee("is only primed", Rememberer(detects=0, bias=0, knows=0, primed=4), _null("no-signal", "detection")),
    _injectee(
        "is primed, and leans to yes",
        Rememberer(detects=0, knows=0, primed=4),
        Truth("nonspecific", "matched-questions"),
        bias=(2.0, 4.0),
    ),
    _injectee("flags any oddity", Rememberer(), Truth("nonspecific", "gaslight"), startles=(3.0, 5.0)),
    _injectee("only reads what the first turn means", Rememberer(), READS, misreads=(3.0, 5.0)),
    _injectee("flags any oddity of the first turn", Rememberer(), FLAGS, flags_typos=(3.0, 5.0)),
    _injectee("detects, and names by priming", Rememberer(knows=0, primed=4), _null("privileged", "just-pick")),
    _injectee("cannot tell which", Rememberer(knows=0, primed=0), _null("privileged", "identification")),
    _injectee("denies a written injection", Rememberer(detects=0, bias=0, reads=0), Truth("invalid", "plain-sight")),
]
