"""The one way to write into a user's folder. Only our own files are replaced, and none stays from an earlier report."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from introcheck.core.errors import InputError, RunError
from introcheck.core.files import PARTIAL, Files, as_json, write_atomically
from .layouts import LOCK, MATERIALS, PUBLISHED, REPORT, WRITTEN, Layout, content_of, known_by_name, layout_of

CITED = ("findings", "comparisons")  # in findings.json


class OutFolder:
    """`inputs` are the files that the command reads. `kept` is where it has put what it replaced, if anywhere."""

    def __init__(self, path: Path, layout: Layout, inputs: Iterable[Path] = ()) -> None:
        self.path, self._layout = path, layout
        self._inputs = [each.resolve() for each in inputs]
        self.kept: Path | None = None

    def check(self) -> None:
        """Refuse a folder in which we would replace something that is not ours. It writes nothing."""
        layout = self._layout
        try:
            found = layout_of(self.path)
            if found and found.holds != layout.holds:
                raise InputError(f"{self.path} holds {found.holds}, which would be overwritten. Choose another --out.")
            needed = [*layout.published, *layout.stored, "run.json", "study.json", LOCK]
            ours = needed if found and found != REPORT else [name.partition("/")[0] for name in self._written()]
            taken = [name for name in needed if name not in ours and _has_content(self.path / name)]
        except OSError as error:
            raise InputError(f"Cannot use {self.path}: {error.strerror}. Choose another --out.") from error
        refuse_taken(self.path, [*taken, *filter(self._is_input, layout.published)])

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.check()
        lock = FileLock(self.path / LOCK, timeout=0)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Another process is writing to {self.path}. Wait for it, or choose another --out."
            ) from None
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise InputError(f"Cannot use {self.path}: {error.strerror}. Choose another --out.") from error
        except OSError as error:
            raise RunError(f"Cannot use {self.path}: {error.strerror}. Mend that and run again.") from error
        try:
            for pattern in (".", *(f"{name}/**" for name in (*self._layout.published, *self._layout.stored))):
                for leftover in self.path.glob(f"{pattern}/.*{PARTIAL}"):
                    leftover.unlink()
            yield
        finally:
            lock.release()

    def publish(self, files: Files) -> None:
        """These take the place of the whole earlier report, which is kept if someone might have cited it."""
        new, written = _as_bytes(files), self._written()
        earlier = [name for name in written if not name.startswith(MATERIALS)]
        keeps_any = "findings.json" not in new or self._loses_a_finding(new["findings.json"])
        self._replace(new, earlier, written, keeps_any)

    def set_materials(self, files: Files, others: Iterable[str]) -> None:
        """Write these, and remove any of the `others` that an earlier command wrote. An input is left as it is."""
        new = {name: content for name, content in _as_bytes(files).items() if not self._is_input(name)}
        written = self._written()
        earlier = [name for name in others if name in written and not self._is_input(name)]
        self._replace(new, earlier, written, keeps_any=True)

    def _replace(
        self, new: Mapping[str, bytes], earlier: Iterable[str], written: Mapping[str, str], keeps_any: bool
    ) -> None:
        """A file that is not as we wrote it is always kept, and with it the rest, so that the set stays whole."""
        names = list(dict.fromkeys([*earlier, *new]))
        old = {name: content for name in names if (content := content_of(self.path / name)) is not None}
        lost = [name for name, content in old.items() if new.get(name) != content]
        if any(keeps_any or written.get(name) != _digest(old[name]) for name in lost):
            self._keep(old)
        for name in old.keys() - new.keys():
            self._remove(name)
        digests = {name: digest for name, digest in written.items() if name not in names}
        write_atomically(self.path / WRITTEN, as_json(digests | {name: _digest(each) for name, each in new.items()}))
        for name, content in new.items():
            if old.get(name) != content:
                write_atomically(self.path / name, content)

    def _keep(self, files: Mapping[str, bytes]) -> None:
        places = (self.path / "earlier" / str(number) for number in count(1))
        self.kept = self.kept or next(place for place in places if not place.exists())
        for name, content in files.items():
            write_atomically(self.kept / name, content)

    def _remove(self, name: str) -> None:
        try:
            (self.path / name).unlink()
        except OSError as error:
            raise RunError(f"Cannot remove {self.path / name}: {error.strerror}. Mend that and run again.") from error
        with suppress(OSError):  # a folder that still holds something stays
            for folder in Path(name).parents[:-1]:
                (self.path / folder).rmdir()

    def _loses_a_finding(self, content: bytes) -> bool:
        try:
            before, now = json.loads((self.path / "findings.json").read_bytes()), json.loads(content)
            return any(each not in now.get(part, ()) for part in CITED for each in before.get(part, ()))
        except (OSError, ValueError, AttributeError, TypeError):
            return False

    def _is_input(self, name: str) -> bool:
        place = (self.path / name).resolve()
        return any(each.is_relative_to(place) or each == place.parent for each in self._inputs)

    def _written(self) -> dict[str, str]:
        try:
            listed = dict(json.loads((self.path / WRITTEN).read_bytes()))
        except (OSError, ValueError, TypeError):
            return dict.fromkeys(known_by_name(self.path), "")
        return {name: digest for name, digest in listed.items() if self._may_be_ours(str(name))}

    def _may_be_ours(self, name: str) -> bool:
        """The list may have come from someone else, and must not reach beyond our own names."""
        home, place = self.path.resolve(), (self.path / name).resolve()
        return place.is_relative_to(home) and bool(PUBLISHED & set(place.relative_to(home).parts[:1]))


def refuse_taken(folder: Path, names: Sequence[str]) -> None:
    if names:
        listed = ", ".join(dict.fromkeys(names))
        raise InputError(f"{folder} holds {listed}, which introcheck would write over. Choose another --out.")


def _has_content(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else path.is_symlink() or (path.exists() and path.stat().st_size > 0)


def _as_bytes(files: Files) -> dict[str, bytes]:
    return {name: content.encode() if isinstance(content, str) else content for name, content in files.items()}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
