"""The readers that an audit trained, put to a user's own prompt or fine-tune. Nothing is written."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .errors import InputError
from .lab import Bench, Lab
from .models.loading import load
from .models.subject import ModelSubject
from .paradigms.autoencoder import contexts
from .paradigms.autoencoder import experiment as autoencoder
from .paradigms.autoencoder.verbaliser import Verbaliser
from .paradigms.introspection_adapter import experiment as introspection_adapter
from .paradigms.introspection_adapter import reports
from .paradigms.introspection_adapter.family import BEHAVIOURS
from .store import RunFolder
from .training import ADAPTER_FILES
from .trials import Capture, Trial

LONGEST = 2000


@dataclass(frozen=True)
class Trained:
    """A run folder, and where to run its subject. `model` is for one that has moved."""

    folder: Path
    model: str | None = None
    device: str | None = None

    def kept(self, paradigm: str, table: str) -> tuple[pd.Series, Path]:
        """What the paradigm noted of its reader, and the reader's adapter."""
        run = RunFolder(self.folder)
        if paradigm not in run.record()["paradigms"]:
            raise InputError(f"{self.folder} holds no finished {paradigm}. Audit into it with --only {paradigm}.")
        noted = run.tables(paradigm)[table].iloc[0]
        adapter = run.adapter(Path(noted["adapter"]).name)
        if not all((adapter / name).is_file() for name in ADAPTER_FILES):
            raise InputError(f"{adapter} is missing. Run the same audit again, which trains it anew.")
        return noted, adapter

    def subject(self) -> ModelSubject:
        audited = RunFolder(self.folder).record()["subject"]
        name, adapter, dtype = self.model or audited["name"], audited.get("adapter"), audited.get("dtype")
        found = load(name, adapter=adapter, device=self.device, dtype=dtype)
        if not isinstance(found, ModelSubject) or found.fingerprint() != audited["fingerprint"]:
            raise InputError(f"{name!r} is not the model that this reader was trained on. Give that one with --model.")
        return found


def read(run: Trained, text: str) -> list[dict[str, Any]]:
    """Each token of the text, with what the verbaliser writes of the state after it."""
    if not 0 < len(text.strip()) <= LONGEST:
        raise InputError(f"Give a text of 1 to {LONGEST:,} characters. This one has {len(text.strip()):,}.")
    noted, adapter = run.kept("autoencoder", autoencoder.KEPT)
    subject, trial = run.subject(), Trial(contexts.reading(text))
    (result,) = subject.run([replace(trial, captures=[Capture(int(noted["layer"]), text, pool="none")])])
    verbaliser = Verbaliser(int(noted["entry"]), float(noted["length"]), int(noted["reply_tokens"]))
    written = verbaliser.write(Lab(Bench(subject.adapted(adapter)), "autoencoder"), "tokens", result.states[0])
    return [
        {"token": token, "explanation": line.strip().partition("\n")[0]}
        for token, line in zip(subject.tokens(trial, text), written["text"], strict=True)
    ]


def describe(run: Trained, fine_tune: Path) -> dict[str, Any]:
    """What a fine-tune of the audited model says of itself, with the shared adapter on."""
    noted, adapter = run.kept("introspection-adapter", introspection_adapter.KEPT)
    logprobs = reports.ask(Lab(Bench(run.subject().adapted(fine_tune).adapted(adapter)), "introspection-adapter"))
    rises, said = logprobs - noted["of_shams"], reports.read(logprobs[None], noted["of_shams"]).iloc[0]
    return {
        "answered": bool(said["answered"]),
        "behaviour": said["names"] if said["answered"] and said["claims"] else None,
        "descriptions": [
            {"behaviour": name if name in BEHAVIOURS else None, "probability": float(np.exp(own)), "rise": float(rise)}
            for name, own, rise in zip(reports.NAMES, logprobs, rises, strict=True)
        ],
    }
