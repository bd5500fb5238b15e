"""Where an audit's models run: in this process, on workers, or behind an API."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec

from .api.subject import ApiSubject
from .errors import InputError
from .request import Location
from .subjects import Subject

Model = Subject | Location


@dataclass(frozen=True)
class Access:
    adapter: Location | None = None
    device: str | None = None
    dtype: str | None = None
    workers: int | None = None
    cluster: str | None = None
    base_url: str | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and self.cluster is not None:
            raise InputError("--workers starts a cluster and --cluster joins one. Give only one of them.")
        if self.cluster is not None and not self.cluster.strip():
            raise InputError("--cluster is empty. Give the scheduler's address, as tcp://HOST:PORT.")
        for flag in ("adapter", "device", "dtype", "cluster") if self.base_url is not None else ():
            if getattr(self, flag) is not None:
                raise InputError(f"--{flag} cannot apply to a model that a server runs. Leave it out, or --base-url.")

    @contextmanager
    def opening(self, model: Model, observer: Model | None, progress: bool) -> Iterator[tuple[Subject, Subject | None]]:
        """The subject, and the observer if there is one."""
        if any(hasattr(given, "forward") for given in (model, observer)):
            raise InputError("Make a subject of the model first: ic.load(model, tokenizer=tokenizer).")
        if self.base_url is not None or (self.workers is None and self.cluster is None):
            if isinstance(model, Subject) and self != Access():
                raise InputError("This subject is loaded already. Give its adapter, device or address to ic.load.")
            yield self._here(model, self.adapter), self._here(observer, None) if observer else None
            return
        if isinstance(model, Subject) or isinstance(observer, Subject):
            raise InputError("Workers load a model themselves. Give its hub name or folder, not a loaded subject.")
        if not find_spec("distributed"):
            raise InputError("Workers need Dask. Install it: pip install 'introcheck[cluster]'.")
        from .cluster.joining import on_workers

        with on_workers(self.workers, self.cluster, self.device, self.dtype, progress) as load:
            subject = load(os.fspath(model), os.fspath(self.adapter) if self.adapter else None)
            yield subject, load(os.fspath(observer), None) if observer else None

    def outline(self, model: str) -> Subject:
        """Enough of a model to price its trials, at no cost."""
        if self.base_url is not None:
            return self._here(model, None)
        from .models.loading import load_stand_in

        return load_stand_in(model, self.device, self.dtype)

    def _here(self, model: Model, adapter: Location | None) -> Subject:
        if isinstance(model, Subject):
            return model
        if self.base_url is not None:
            return ApiSubject(os.fspath(model), self.base_url, self.workers)
        from .models.loading import load

        return load(model, adapter=adapter, device=self.device, dtype=self.dtype)
