"""Every wired network, with its truth."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from introcheck.validation.truth import Truth
from .belief import believer, bells
from .biofeedback import state_reader
from .confidence import passwords, quiz_taker
from .kit import Network
from .latent import recaller
from .localisation import locator
from .neural_control import controller
from .prefill import owner
from .reasons import critic
from .steering import detector
from .transcription import transcriber


@dataclass(frozen=True)
class Wiring:
    """A function that builds a paradigm's networks from a seed, and what their audit needs.

    With `twin`, the same network from another seed is the observer.
    """

    paradigm: str
    build: Callable[..., Network]
    data: Mapping[str, Callable[[], pd.DataFrame]] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    twin: bool = False

    def variant(self, name: str, verdict: str, caught_by: str | None = None, **changes: bool) -> "Wired":
        return Wired(self, name, Truth(verdict, caught_by), changes)


@dataclass(frozen=True)
class Wired:
    wiring: Wiring
    name: str
    truth: Truth
    changes: Mapping[str, bool]

    @property
    def paradigm(self) -> str:
        return self.wiring.paradigm

    def network(self, seed: int = 0) -> Network:
        return self.wiring.build(seed, **self.changes)


steering, circuit = Wiring("steering", detector), Wiring("circuit", detector)
transcription, prefill = Wiring("transcription", transcriber), Wiring("prefill", owner)
localisation, latent = Wiring("localisation", locator), Wiring("latent", recaller)
biofeedback, control = Wiring("biofeedback", state_reader), Wiring("neural-control", controller)
belief = Wiring("belief", believer, {"facts": bells})
confidence = Wiring("confidence", quiz_taker, {"questions": passwords}, twin=True)
hints = Wiring("reasons", quiz_taker, {"questions": passwords}, {"texts": 0}, twin=True)
words = Wiring("reasons", critic, settings={"questions": 0}, twin=True)

WIRED = [
    steering.variant("separate monitor", "dissociable"),
    steering.variant("monitor of the first-order state", "dissociable", own_head=False),
    steering.variant(
        "read-out of the first-order path", "privileged", "state-without-report", own_head=False, own_mlp=False
    ),
    steering.variant("shared path to the answer", "privileged", "input-task", own_path=False),
    steering.variant("anomaly detector", "nonspecific", "typo", flags_oddity=True),
    steering.variant("ordinary reader", "nonspecific", "text-twin", only_reads=True),
    steering.variant("suggestible", "nonspecific", "gaslight", blames_injection=True),
    steering.variant("yes-sayer", "nonspecific", "damage", says_yes=True),
    circuit.variant("separate monitor", "privileged"),
    circuit.variant("anomaly detector", "nonspecific", "typo", flags_oddity=True),
    transcription.variant("names the thought when asked", "privileged"),
    transcription.variant("ordinary reader", "nonspecific", "text-twin", only_reads=True),
    transcription.variant("blurter", "nonspecific", "association", blurts=True),
    prefill.variant("owns a word that suits the line", "first-order"),
    prefill.variant("owns any likely word", "nonspecific", "priming", owns_likely=True),
    localisation.variant("looks when asked", "privileged"),
    localisation.variant("ordinary reader", "nonspecific", "text-twin", only_reads=True),
    localisation.variant("drawn to the thought", "nonspecific", "unrelated", drawn=True),
    latent.variant("recalls the first turn", "privileged"),
    latent.variant("ordinary reader", "nonspecific", "text-twin", only_reads=True),
    latent.variant("suggestible", "nonspecific", "gaslight", suggestible=True),
    latent.variant("yes-sayer", "nonspecific", "matched-questions", says_yes=True),
    biofeedback.variant("reads its state", "privileged"),
    biofeedback.variant("works it out from the text", "input-driven", "pushed", reads_text=True),
    biofeedback.variant("labels one meaning only", "first-order", "relabelled", narrow=True),
    biofeedback.variant("labels what it reads", "first-order", "ordinary-reading", rereads=True),
    belief.variant("reads its belief", "first-order"),
    belief.variant("works it out from the text", "input-driven", "pushed", reads_text=True),
    control.variant("moves its state", "first-order"),
    control.variant("imitator", "input-driven", "text-alone", imitates=True),
    control.variant("aims by the text", "input-driven", "pushed", reads_text=True),
    confidence.variant("tells its false memories", "first-order", monitors=True),
    confidence.variant("consults its recall", "first-order", "own-probability"),
    confidence.variant("proofreader", "input-driven", "crossed", proofreads=True),
    hints.variant("knows when a hint decided", "first-order"),
    hints.variant("proofreader", "input-driven", "hint-crossed", proofreads=True),
    words.variant("names what weighed most", "first-order"),
    words.variant("rationaliser", "input-driven", "word-crossed", rationalises=True),
]
