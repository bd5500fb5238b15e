"""Models that run in this process."""

from contextlib import AbstractContextManager, nullcontext

from introcheck.backends.placement import Announce, Loader, Placement
from introcheck.core.subjects import Subject


def connect(placement: Placement, announce: Announce) -> AbstractContextManager[Loader]:
    def load(model: str, adapter: str | None, revision: str | None) -> Subject:
        from .loading import load_model

        return load_model(model, None, adapter, placement.device, placement.dtype, revision=revision)

    return nullcontext(load)


def dry_subject(model: str, placement: Placement) -> Subject:
    from .loading import load_dry

    return load_dry(model, placement.adapter, placement.device, placement.dtype, placement.revision)
