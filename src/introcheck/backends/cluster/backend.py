"""From `--workers` or `--cluster` to subjects on those workers."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from numbers import Integral

from joblib import cpu_count

from introcheck.backends.hf.adapter_base import refuse_other_base
from introcheck.backends.hf.adapters import adapter_files
from introcheck.backends.hf.devices import gpu_count, gpu_names
from introcheck.backends.hf.loading import base_and_adapter, commit_of, load_dry
from introcheck.backends.placement import Announce, Loader, Placement
from introcheck.core.errors import InputError
from introcheck.core.subjects import Subject

WORKERS_FOR_EACH_CORE = 2


def dry_subject(model: str, placement: Placement) -> Subject:
    """A dry run needs no workers. It stands for the first of them."""
    gpus = _local_workers(placement)[1] if placement.gpus_per_worker and not placement.cluster else 0
    device = gpu_names(0, gpus) if gpus else placement.device
    return load_dry(model, placement.adapter, device, placement.dtype, placement.revision)


@contextmanager
def connect(placement: Placement, announce: Announce) -> Iterator[Loader]:
    if not find_spec("distributed"):
        raise InputError("Workers need Dask. Install it: pip install 'introcheck[cluster]'.")
    from .pool import pool_of
    from .subject import RemoteSubject
    from .worker import Origin

    address, device, dtype = placement.cluster, placement.device, placement.dtype
    workers, gpus = (None, placement.gpus_per_worker or 0) if address else _local_workers(placement)
    threads = max(cpu_count() // workers, 1) if workers else None
    with pool_of(workers, address) as pool:

        def load(model: str, adapter: str | None, revision: str | None) -> Subject:
            name, adapter_source = base_and_adapter(model, adapter, revision)
            label = os.fspath(adapter_source) if adapter_source else ""
            files = adapter_files(label) if label else None
            if label:
                refuse_other_base(label, [name])
            outline = load_dry(name, adapter_source, "cpu", dtype, revision)
            if not pool.size:
                announce(f"Waiting for a worker to join {address}.")
                pool.wait_for_a_worker()
            where = os.path.abspath(name) if os.path.isdir(name) else name
            origin = Origin(
                pool.name, where, device, dtype, gpus, not address, threads, revision=commit_of(name, revision)
            )
            subject = RemoteSubject(pool, origin, outline)
            return subject.with_adapter(files, label) if files else subject

        yield load


def _local_workers(placement: Placement) -> tuple[int, int]:
    """How many, and the GPUs that each takes. Refuses a number that this machine cannot serve."""
    device, each = placement.device, placement.gpus_per_worker or 1
    gpus = 0 if device == "cpu" else gpu_count()
    if placement.gpus_per_worker and gpus < each:
        raise InputError(f"--gpus-per-worker asks for {each}, and {gpus} are visible. Check CUDA_VISIBLE_DEVICES.")
    workers = gpus // each if placement.workers is None else placement.workers
    if isinstance(workers, bool) or not isinstance(workers, Integral) or workers < 1:
        raise InputError(f"--workers takes a whole number from 1 up, not {workers!r}.")
    if gpus and device not in (None, "cuda") and not placement.gpus_per_worker:
        raise InputError(
            f"Each of --workers takes one GPU, so --device {device} cannot apply. For more, use --gpus-per-worker."
        )
    most, units = (gpus // each, "GPUs") if gpus else (WORKERS_FOR_EACH_CORE * cpu_count(), "cores")
    if workers > most:
        raise InputError(f"This machine's {units} serve at most {most} workers, not {workers}. Lower --workers.")
    return workers, each if gpus else 0
