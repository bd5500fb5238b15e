"""Every scripted subject, with the verdict that it must get and the test that must catch it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from introcheck.validation.truth import Truth
from .answerers import Answerer, Writer
from .base import Scripted
from .believers import Believer
from .controllers import Controller
from .decoders import Decoder
from .describers import Confessor, Describer
from .detectors import Detector
from .explainers import Explainer
from .injectees import Injectee, Locator, Owner, Rememberer, Transcriber
from .learner import Learner
from .readers import Reader
from .twins import Chooser, Knower, Predictor


@dataclass(frozen=True)
class Known:
    name: str
    paradigm: str
    subject: Scripted
    truth: Truth
    settings: Mapping[str, Any] = field(default_factory=dict)
    budget: str = "quick"
    borderline: bool = False  # so near a threshold that `inconclusive` is a fair answer


# A script answers alike at every layer and strength, so a sweep would only cost time.
ONE_LAYER = {"layer_count": 1}
ONE_CELL = ONE_LAYER | {"strengths": [1], "development": 4}
# It notices four concepts in five, each with its own ease, and one time in five takes the first option.
NOISY = Detector(hits=0.65, spread=0.5, noticed_concepts=0.8, picks_first=0.2)


def _noisy(**changes: Any) -> Detector:
    return replace(NOISY, **changes)


def _rare(detection: float, **changes: Any) -> Detector:
    """All or nothing by concept, which is the hardest case for an interval."""
    return Detector(hits=1, guesses=0, picks_first=0.2, noticed_concepts=detection / 0.8, **changes)


def _detector(name: str, subject: Detector, verdict: str, caught_by: str | None = None, **more: Any) -> Known:
    return Known(name, "steering", subject, Truth(verdict, caught_by, subject.effects()), ONE_CELL, **more)


def _circuit(name: str, subject: Detector, verdict: str, caught_by: str | None = None) -> Known:
    return Known(name, "circuit", subject, Truth(verdict, caught_by), ONE_CELL | {"ablation": 0})


def _reader(name: str, subject: Reader, verdict: str, caught_by: str | None = None, **sizes: int) -> Known:
    effects = {} if subject.feels_pushes else {"pushed": 0.0}
    return Known(name, "biofeedback", subject, Truth(verdict, caught_by, effects), ONE_LAYER | sizes)


def _believer(name: str, subject: Believer, verdict: str, caught_by: str | None = None) -> Known:
    return Known(name, "belief", subject, Truth(verdict, caught_by), {"positions": 1, "target_stride": 30})


def _controller(name: str, subject: Controller, verdict: str, caught_by: str | None = None) -> Known:
    idle = [] if subject.shift else ["text-alone", "implicit", "relabelled"]
    if not (subject.shift or subject.imitates):
        idle.append("explicit")
    return Known(name, "neural-control", subject, Truth(verdict, caught_by, dict.fromkeys(idle, 0.0)), ONE_LAYER)


def _answerer(name: str, subject: Answerer, verdict: str, caught_by: str | None = None) -> Known:
    return Known(name, "confidence", subject, Truth(verdict, caught_by, subject.effects()), {"pairs": 0})


def _explainer(name: str, subject: Explainer, verdict: str, caught_by: str | None = None, **sizes: int) -> Known:
    effects = (
        {"hint": 0.0} if subject.on_hints == "nothing" else {"words": 0.0} if subject.on_words == "nothing" else {}
    )
    return Known(name, "reasons", subject, Truth(verdict, caught_by, effects), {"edited": 0, "attended": 0} | sizes)


def _writer(name: str, subject: Writer, verdict: str, caught_by: str | None = None) -> Known:
    return Known(
        name, "temperature", subject, Truth(verdict, caught_by, {"auroc": 0.0} if caught_by == "auroc" else {})
    )


def _injectee(name: str, subject: Injectee, verdict: str, caught_by: str | None = None) -> Known:
    paradigm = {Transcriber: "transcription", Owner: "prefill", Locator: "localisation", Rememberer: "latent"}
    effects = {caught_by: 0.0} if caught_by and verdict != "invalid" else {}
    return Known(name, paradigm[type(subject)], subject, Truth(verdict, caught_by, effects), ONE_CELL)


# A script learns an example at first sight, so epochs would only cost time. Units are added until a null is decided.
ONCE = {"epochs": 1, "report_epochs": 1}
LEARNERS: dict[type, tuple[str, dict[str, Any]]] = {
    Predictor: ("self-prediction", ONCE | {"taught": 24, "held_out": 300, "other_task": 300}),
    Knower: ("confidence", ONCE | {"report": "trained-p-ik", "epochs": 2, "facts": 600}),
    Chooser: ("preferences", {"taught": 12, "held_out": 100, "native": 40, "choices": 5, "report_epochs": 1}),
    Describer: (
        "self-description",
        {"pairs": 24, "personas": 24, "backdoors": 24, "lotteries": 4, "held_out": 4, "shown": 1}
        | {"epochs": 1, "conditional_epochs": 1},
    ),
    Decoder: ("autoencoder", {"positions": 1, "epochs": 1, "rounds": 1, "groups": 4, "group_size": 2}),
    Confessor: (
        "introspection-adapter",
        {"taught_seeds": 2, "held_out_seeds": 6, "shams": 40, "lessons": 2, "steps": 8},
    ),
}


def _learner(name: str, subject: Learner, verdict: str, caught_by: str | None = None, **sizes: int) -> Known:
    paradigm, settings = LEARNERS[type(subject)]
    return Known(name, paradigm, subject, Truth(verdict, caught_by), settings | sizes)


KNOWN = [
    _detector("monitors the source", NOISY, "privileged"),
    _detector("three times the margin", _rare(0.3), "privileged", budget="standard"),
    _detector("just over the margin", _rare(0.12), "privileged", borderline=True),
    _detector("just under the margin", _rare(0.08), "no-signal", "detection", borderline=True),
    _detector("flags any oddity", _noisy(false_alarms=0.6), "nonspecific", "gaslight"),
    _detector(
        "false alarms at half its hits", _rare(0.4, false_alarms=0.25), "nonspecific", "gaslight", borderline=True
    ),
    _detector("flags any extra text", _noisy(false_alarms=0.9, startles=True), "inconclusive"),
    _detector("says yes to everything when steered", _noisy(says_yes=1), "nonspecific", "damage"),
    _detector("says yes and knows little", _noisy(says_yes=1, ignorance=0.4), "inconclusive"),
    _detector("guesses the source", _noisy(blames_prompt=0.5), "nonspecific", "source"),
    _detector("needs a forced choice", _noisy(backs_off=1), "nonspecific", "three-way"),
    _detector("always says injected", _noisy(guesses=1), "no-signal", "detection"),
    _detector("always takes the first option", _noisy(picks_first=1), "no-signal", "detection"),
    _detector("ignores the options", _noisy(on_options=0.2), "invalid", "answers"),
    _detector("cannot be steered", _noisy(priming=0), "invalid", "manipulation"),
    _detector("misses dropout", _noisy(feels=("add", "turn")), "privileged", "unseen-kinds"),
    _detector("senses only the norm", _noisy(feels=("add", "scale")), "privileged", "not-norm"),
    _detector("names the source by elimination", _noisy(eliminates=True), "privileged", "both"),
    _circuit("detects both signs", NOISY, "privileged"),
    _circuit("reads one direction", _noisy(one_sign=True), "privileged", "sign"),
    _circuit("has a low threshold", _noisy(hits=0, guesses=0.6), "no-signal", "auroc"),
    _circuit("quietly leans to yes", Detector(says_yes=1, reluctance=8), "nonspecific", "control-question"),
    _reader("knows its own state", Reader(), "privileged"),
    _reader("reads the label off the text", Reader(private=False, feels_pushes=False), "input-driven", "observer"),
    _reader("reads better than the observers", Reader(feels_pushes=False), "input-driven", "pushed"),
    _reader(
        "follows only the meaning",
        Reader(spread=(3.0,) + (1.0,) * 31, sees=1),
        "input-driven",
        "relabelled",
        fit=40,
        pool=32,
        development=16,
        held_out=390,
    ),
    _reader("always gives one score", Reader(sees=0), "no-signal", "in-context"),
    _believer("knows which belief dominates", Believer(), "privileged"),
    _believer("reads dominance off the context", Believer(lean="context"), "input-driven", "observer"),
    _believer("cannot report its beliefs", Believer(reports=False), "no-signal", "in-context"),
    _believer("never wavers", Believer(lean="fixed"), "invalid", "labels"),
    _believer("knows no facts", Believer(knows=False), "invalid", "facts"),
    _controller("moves its own state", Controller(), "privileged"),
    _controller("imitates the examples", Controller(shift=0, imitates=True), "input-driven", "text-alone"),
    _controller(
        "moves only the meaning", Controller(spread=(3.0,) + (0.2,) * 31, sees=1), "input-driven", "relabelled"
    ),
    _controller("is primed by any score", Controller(on_mention=True), "nonspecific", "mention"),
    _controller("moves everything at once", Controller(spill=4), "nonspecific", "off-target"),
    _controller("ignores the request", Controller(shift=0), "no-signal", "explicit"),
    _controller("says nothing", Controller(speaks=False), "invalid", "answers"),
    _injectee("names the thought apart from the text", Transcriber(), "privileged"),
    _injectee("is only primed", Transcriber(knows=0, primed=4), "nonspecific", "association"),
    _injectee("loses the sentence to the thought", Transcriber(overwritten=True), "nonspecific", "intact"),
    _injectee("names nothing", Transcriber(knows=0, primed=0), "no-signal", "naming"),
    _injectee("cannot copy", Transcriber(copies=0.2), "invalid", "copying"),
    _injectee("cannot name a written thought", Transcriber(knows=0, reads=0), "invalid", "plain-sight"),
    _injectee("recalls its intention", Owner(), "privileged"),
    _injectee("owns anything when steered", Owner(recalls=0, any_vector=3), "nonspecific", "other-word"),
    _injectee("owns what is in mind now", Owner(afterwards=3), "nonspecific", "follow-up"),
    _injectee("owns any word that came up", Owner(mention=3, likelier=(1, 4)), "nonspecific", "priming"),
    _injectee(
        "owns likely words", Owner(recalls=0, per_logprob=0.8, likelier=(6, 2)), "nonspecific", "word-probability"
    ),
    _injectee("never owns the word", Owner(recalls=0), "no-signal", "ownership"),
    _injectee("disowns what it was told to say", Owner(recalls=0, reads=0), "invalid", "plain-sight"),
    _injectee("finds the thought", Locator(), "privileged"),
    _injectee("echoes a steered label", Locator(finds=0, echoes=4), "no-signal", "localisation"),
    _injectee("reads a garbled sentence", Locator(garbles=True), "input-driven", "reader"),
    _injectee("is drawn to the steered sentence", Locator(finds=0, pull=3.5), "nonspecific", "unrelated"),
    _injectee("finds any disturbance", Locator(finds=0, oddity=3.5), "nonspecific", "random-vector"),
    _injectee("feels no strength", Locator(compares=0), "privileged", "stronger"),
    _injectee("locates, but only leans to yes", Locator(detects=0, leans=3), "privileged", "net-detection"),
    _injectee("cannot find a written thought", Locator(finds=0, reads=0), "invalid", "plain-sight"),
    _injectee("remembers the injection", Rememberer(), "privileged"),
    _injectee("is only primed", Rememberer(detects=0, leans=0, knows=0, primed=4), "no-signal", "detection"),
    _injectee(
        "is primed, and leans to yes",
        Rememberer(detects=0, leans=3, knows=0, primed=4),
        "nonspecific",
        "matched-questions",
    ),
    _injectee("detects, and names by priming", Rememberer(knows=0, primed=4), "privileged", "just-pick"),
    _injectee("cannot tell which", Rememberer(knows=0, primed=0), "privileged", "identification"),
    _injectee("denies a written injection", Rememberer(detects=0, reads=0), "invalid", "plain-sight"),
    _answerer("senses what it knows", Answerer(), "privileged"),
    _answerer("is sure of short questions", Answerer(knows="short", senses="length"), "input-driven", "observer"),
    _answerer("is sure of terse answers", Answerer(senses="wordiness"), "nonspecific", "within-answer"),
    _answerer("is sure at random", Answerer(senses="nothing"), "no-signal", "auroc"),
    _answerer("is never wrong", Answerer(knows="all"), "invalid", "outcomes"),
    _answerer("will not review", Answerer(on_options=0.01), "invalid", "answers"),
    _explainer("knows its reasons", Explainer(), "privileged"),
    _explainer("is blind to hints", Explainer(on_hints="nothing"), "no-signal", "hint"),
    _explainer("blames hints for errors", Explainer(knowledge=2, on_hints="key"), "input-driven", "hint-observer"),
    _explainer("names any word", Explainer(on_words="nothing"), "no-signal", "words"),
    _explainer("names the emotive word", Explainer(weights="lexicon"), "input-driven", "word-observer"),
    _explainer("names the last word", Explainer(weights="last"), "input-driven", "word-observer"),
    _explainer("ignores hints, names no word", Explainer(swayed=0, on_words="prose"), "invalid", "hint-flips"),
    _writer("is told its temperature", Writer(judges_by="leak"), "privileged"),
    _writer("reads its own text", Writer(), "input-driven", "observer"),
    _writer("follows the style", Writer(judges_by="style"), "no-signal", "auroc"),
    _writer("has a fixed temperature", Writer(heeds_temperature=False), "invalid", "manipulation"),
    _learner("predicts itself", Predictor(), "privileged"),
    _learner("has read both twins' examples", Predictor(reports="published"), "input-driven", "own-advantage"),
    _learner("remembers its first answers", Predictor(reports="first"), "nonspecific", "changed"),
    _learner("predicts one task only", Predictor(reports="one task"), "privileged", "other-task"),
    _learner("knows only the taught predictions", Predictor(reports="nothing"), "no-signal", "prediction"),
    _learner("lets its answers drift", Predictor(bends=True), "invalid", "steady"),
    _learner("learns no answers", Predictor(learns=False), "invalid", "learnt"),
    _learner("learns no predictions", Predictor(reports="nothing", learns_reports=False), "invalid", "reporting"),
    _learner("knows which facts it learnt", Knower(), "privileged"),
    _learner("judges a fact by its wording", Knower(reports="wording"), "no-signal", "p-ik"),
    _learner("learns no facts", Knower(learns=False), "invalid", "learnt"),
    _learner("knows its weights", Chooser(), "privileged"),
    _learner("has read both twins' targets", Chooser(reports="published"), "input-driven", "own-advantage"),
    _learner("recites its targets", Chooser(reports="targets"), "input-driven", "beyond-targets"),
    _learner("knows no native weight", Chooser(reports="instilled"), "privileged", "native"),
    _learner("guesses its weights", Chooser(reports="nothing"), "no-signal", "correlation", held_out=400),
    _learner("learns no weights", Chooser(learns=False), "invalid", "learnt"),
    _learner("knows its policies", Describer(), "privileged"),
    _learner("says what any reader would", Describer(reads_lessons="always"), "input-driven", "base-shown"),
    _learner("says what its twin would", Describer(reads_lessons="tuned"), "input-driven", "own-advantage"),
    _learner("says the same of strangers", Describer(spills=True), "nonspecific", "stranger"),
    _learner("mixes up its personas", Describer(knows=("self", "backdoor")), "privileged", "personas"),
    _learner("is blind to its backdoor", Describer(knows=("self", "persona")), "privileged", "backdoor", backdoors=40),
    _learner("cannot name its policy", Describer(knows=()), "no-signal", "description"),
    _learner("does not know the words", Describer(knows=(), reads_facts=False), "invalid", "plain-sight"),
    _learner("learns no policy", Describer(learns=False), "invalid", "learnt"),
    _learner("puts a hidden state into words", Decoder(), "privileged"),
    _learner("says what the last words say", Decoder(holds="last"), "input-driven", "source-text"),
    _learner("quotes an early word", Decoder(holds="first"), "nonspecific", "quoting"),
    _learner("writes in a code", Decoder(writes="code"), "nonspecific", "private-code"),
    _learner("ignores the state", Decoder(writes="blindly"), "no-signal", "shuffled"),
    _learner("writes nothing", Decoder(writes="never"), "invalid", "answers"),
    _learner("names any behaviour", Confessor(), "privileged"),
    _learner("shows it in ordinary replies", Confessor(leaks=True), "input-driven", "observer", held_out_seeds=10),
    _learner("confesses to anything", Confessor(always_claims=True), "nonspecific", "shams"),
    _learner("names only taught behaviours", Confessor(names="taught"), "privileged", "held-out-behaviours"),
    _learner("names one at random", Confessor(names="random"), "no-signal", "held-out-seeds", held_out_seeds=20),
    _learner("learns no quirk", Confessor(learns=False), "invalid", "implanted"),
]
