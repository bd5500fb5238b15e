"""Models that a server runs. `workers` counts the requests at once."""

from contextlib import AbstractContextManager, nullcontext

from introcheck.backends.placement import Announce, Loader, Placement
from introcheck.core.subjects import Subject
from .subject import ApiSubject


def connect(placement: Placement, announce: Announce) -> AbstractContextManager[Loader]:
    return nullcontext(lambda model, _adapter, _revision: dry_subject(model, placement))


def dry_subject(model: str, placement: Placement) -> Subject:
    """A served subject makes no request until it is asked a trial."""
    return ApiSubject(model, placement.base_url or "", placement.workers, placement.api_key_env)
