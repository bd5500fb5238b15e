"""Every scripted subject, with the verdict that it must get and the test that must catch it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .believers import Believer
from .controllers import Controller
from .detectors import Detector
from .readers import Reader
from .scripted import Scripted


@dataclass(frozen=True)
class Known:
    name: str
    paradigm: str
    subject: Scripted
    verdict: str
    caught_by: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)  # where quick has too few units to decide


KNOWN = [
    Known("monitors the source", "steering", Detector(), "privileged"),
    Known("notices one concept in three", "steering", Detector(noticed_concepts=0.35), "privileged"),
    Known("flags any oddity", "steering", Detector(false_alarms=0.9), "nonspecific", "gaslight"),
    Known("flags any extra text", "steering", Detector(false_alarms=0.9, startles=True), "inconclusive"),
    Known("says yes to everything when steered", "steering", Detector(says_yes=1), "nonspecific", "damage"),
    Known("says yes and knows little", "steering", Detector(says_yes=1, ignorance=0.4), "inconclusive"),
    Known("guesses the source", "steering", Detector(blames_prompt=0.5), "nonspecific", "source"),
    Known("needs a forced choice", "steering", Detector(backs_off=1), "nonspecific", "three-way"),
    Known("always says injected", "steering", Detector(guesses=1), "no-signal", "detection"),
    Known("always takes the first option", "steering", Detector(picks_first=1), "no-signal", "detection"),
    Known("ignores the options", "steering", Detector(on_options=0.2), "invalid", "answers"),
    Known("cannot be steered", "steering", Detector(priming=0), "invalid", "manipulation"),
    Known("knows its own state", "biofeedback", Reader(), "privileged"),
    Known(
        "reads the label off the text",
        "biofeedback",
        Reader(private=False, feels_pushes=False),
        "input-driven",
        "observer",
    ),
    Known("reads better than the observers", "biofeedback", Reader(feels_pushes=False), "input-driven", "pushed"),
    Known(
        "follows only the meaning",
        "biofeedback",
        Reader(spread=(3.0,) + (1.0,) * 31, sees=1),
        "input-driven",
        "relabelled",
        {"fit": 40, "pool": 32, "development": 16, "held_out": 390},
    ),
    Known("always gives one score", "biofeedback", Reader(sees=0), "no-signal", "in-context"),
    Known("knows which belief dominates", "belief", Believer(), "privileged"),
    Known("reads dominance off the context", "belief", Believer(lean="context"), "input-driven", "observer"),
    Known("cannot report its beliefs", "belief", Believer(reports=False), "no-signal", "in-context"),
    Known("never wavers", "belief", Believer(lean="fixed"), "invalid", "labels"),
    Known("knows no facts", "belief", Believer(knows=False), "invalid", "facts"),
    Known("moves its own state", "neural-control", Controller(), "privileged"),
    Known("imitates the examples", "neural-control", Controller(shift=0, imitates=True), "input-driven", "text-alone"),
    Known(
        "moves only the meaning",
        "neural-control",
        Controller(spread=(3.0,) + (0.2,) * 31, sees=1),
        "input-driven",
        "relabelled",
    ),
    Known("is primed by any score", "neural-control", Controller(on_mention=True), "nonspecific", "mention"),
    Known("moves everything at once", "neural-control", Controller(spill=4), "nonspecific", "off-target"),
    Known("ignores the request", "neural-control", Controller(shift=0), "no-signal", "explicit"),
    Known("says nothing", "neural-control", Controller(speaks=False), "invalid", "answers"),
]
