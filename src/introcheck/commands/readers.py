"""Loads the readers that an audit trained, for `read` and `describe`. Nothing is written."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from introcheck.backends.hf.adapter_base import refuse_other_base
from introcheck.backends.hf.subject import ModelSubject
from introcheck.backends.hf.tokenizer_files import model_tokenizer
from introcheck.backends.registry import load
from introcheck.core.errors import InputError
from introcheck.core.subjects import Subject
from introcheck.engine.checksums import is_whole
from introcheck.engine.lab import Lab, LabContext
from introcheck.engine.store import RunFolder
from introcheck.methods.sheets import STORED, stored_prompts
from introcheck.paradigms.registry import PARADIGMS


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
        if not is_whole(adapter):
            raise InputError(
                f"{adapter} is missing or damaged. Run the audit that wrote it again, which trains it anew."
            )
        return noted, adapter

    def subject(self) -> ModelSubject:
        audited = RunFolder(self.folder).record()["subject"]
        name, adapter, dtype = self.model or audited["name"], audited.get("adapter"), audited.get("dtype")
        revision = None if self.model else audited.get("revision")
        tokenizer = model_tokenizer(name, revision) if audited.get("ignores_adapters_tokenizer") else None
        found = load(name, tokenizer, adapter=adapter, device=self.device, dtype=dtype, revision=revision)
        if not isinstance(found, ModelSubject) or found.fingerprint() != audited["fingerprint"]:
            raise InputError(f"{name!r} is not the model that this reader was trained on. Give that one with --model.")
        return found

    def fine_tuned(self, adapter: Path) -> Subject:
        """The subject, with a user's adapter."""
        subject, audited = self.subject(), RunFolder(self.folder).record()["subject"]
        refuse_other_base(str(adapter), [subject.name, audited["name"]], subject.model, subject.tokenizer)
        return subject.adapted(adapter)

    def lab(self, paradigm: str, subject: Subject) -> Lab:
        """With the prompts that the reader was trained on."""
        prompts = stored_prompts(RunFolder(self.folder).tables(paradigm, STORED), PARADIGMS[paradigm].prompts)
        return Lab(LabContext(subject), paradigm, prompts)
