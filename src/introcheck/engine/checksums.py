"""Whether an adapter is still as it was trained. Safetensors has no checksum of its own."""

import hashlib
import json
from pathlib import Path

from safetensors import SafetensorError, safe_open

from introcheck.core.files import write_atomically
from introcheck.core.training import ADAPTER_CONFIG, ADAPTER_FILES, ADAPTER_WEIGHTS

CHECKSUMS = "checksums.sha256"


def write_checksums(adapter: Path) -> None:
    write_atomically(adapter / CHECKSUMS, checksums(adapter))


def is_whole(adapter: Path, expected: str | None = None) -> bool:
    """By the `expected` checksums, or those beside it. One from before there were checksums need only open."""
    try:
        if expected or (adapter / CHECKSUMS).exists():
            return (expected or (adapter / CHECKSUMS).read_text(encoding="ascii")) == checksums(adapter)
        with safe_open(adapter / ADAPTER_WEIGHTS, "numpy"):
            return "peft_type" in json.loads((adapter / ADAPTER_CONFIG).read_bytes())
    except (OSError, ValueError, TypeError, SafetensorError):
        return False


def checksums(adapter: Path) -> str:
    digests = {name: hashlib.sha256((adapter / name).read_bytes()).hexdigest() for name in ADAPTER_FILES}
    return "".join(f"{digest}  {name}\n" for name, digest in digests.items())
