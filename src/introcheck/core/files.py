"""Writing that a kill or a full disk cannot leave half done, and a digest of the code that writes."""

import hashlib
import json
import os
from functools import cache
from pathlib import Path
from typing import Any

from .errors import RunError

PARTIAL = ".introcheck-partial"
Files = dict[str, bytes | str]  # contents, by their paths within a folder


def write_atomically(path: Path, content: bytes | str) -> None:
    partial = path.with_name(f".{path.name}{PARTIAL}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise RunError(
            f"Cannot write {path}: {error.strerror}. Finished work is kept: "
            "make room or allow writing there, then run the same command again."
        ) from error


@cache
def code_digest() -> str:
    """Of this package's source, prompts and stimuli."""
    files = sorted(f for f in Path(__file__).parents[1].rglob("*") if f.suffix in (".py", ".toml", ".txt", ".csv"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def as_json(record: Any) -> str:
    return json.dumps(record, indent=2, allow_nan=False) + "\n"
