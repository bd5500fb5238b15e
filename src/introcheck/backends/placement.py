"""Where and how a model is to run."""

from collections.abc import Callable
from dataclasses import dataclass

from introcheck.core.errors import InputError
from introcheck.core.options import Location
from introcheck.core.secrets import checked_url, secrets_in
from introcheck.core.subjects import Subject

Loader = Callable[[str, str | None, str | None], Subject]  # of a model, its adapter and its revision, by their names
Announce = Callable[[str], None]
NOT_FOR_A_SERVER = ("adapter", "revision", "device", "dtype", "cluster", "gpus_per_worker")


@dataclass(frozen=True, kw_only=True)
class Placement:
    """Where and how a model that is given by name is to run."""

    adapter: Location | None = None
    revision: str | None = None
    device: str | None = None
    dtype: str | None = None
    workers: int | None = None
    cluster: str | None = None
    gpus_per_worker: int | None = None
    base_url: str | None = None
    api_key_env: str | None = None  # the variable that holds that server's key, where a study has several

    def __post_init__(self) -> None:
        if self.base_url is not None:
            object.__setattr__(self, "base_url", checked_url(self.base_url))
        if any(secrets_in(self.cluster)):
            raise InputError("--cluster is recorded if it fails, so it may hold no password. Give tcp://HOST:PORT.")
        if self.workers is not None and self.cluster is not None:
            raise InputError("--workers starts a cluster and --cluster joins one. Give only one of them.")
        if self.cluster is not None and not self.cluster.strip():
            raise InputError("--cluster is empty. Give the scheduler's address, as tcp://HOST:PORT.")
        for flag in NOT_FOR_A_SERVER:
            if self.base_url is not None and getattr(self, flag) is not None:
                named = flag.replace("_", "-")
                raise InputError(f"--{named} cannot apply to a model that a server runs. Leave it out, or --base-url.")
        if self.gpus_per_worker is not None and (type(self.gpus_per_worker) is not int or self.gpus_per_worker < 1):
            raise InputError(f"--gpus-per-worker takes a whole number from 1 up, not {self.gpus_per_worker!r}.")
        if self.gpus_per_worker and self.device not in (None, "cuda", "auto"):
            raise InputError(
                f"--gpus-per-worker chooses the GPUs, so --device {self.device} cannot apply. Leave it out."
            )

    @property
    def asks_for_workers(self) -> bool:
        return any(given is not None for given in (self.workers, self.cluster, self.gpus_per_worker))
