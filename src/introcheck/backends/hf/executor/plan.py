"""Which rows share which computation. Pure arithmetic, so a run's cost can be estimated without its model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from introcheck.backends.hf.rows import EMBEDDING, Row, Tap
from introcheck.core.trials import Array

LONG_REPLY = 128  # tokens
# Past this many new tokens in a row, a copy of the prefix costs less than a table of attention scores.
LONGEST_COPY_FREE = 64


@dataclass(frozen=True)
class Limits:
    """Sizes in tokens. The defaults suit a CPU."""

    overhead: int = 40  # one more forward pass costs as much as this many more tokens in a pass
    batch: int = 768  # new tokens in a pass
    context: int = 49_152  # whose keys and values a batch holds at once
    short_replies: int = 12_288  # the same, for replies that may well take all their room
    replies: int = 256  # in a batch, each with a logit for every token
    copy_free: bool = False  # the rows of a batch can share one copy of their prefix

    def held(self, start: int, stop: int) -> int:
        """By a row that reads these positions."""
        return stop - start if self.copy_free and stop - start <= LONGEST_COPY_FREE else stop

    def fits(self, rows: int, start: int, stop: int) -> bool:
        return rows * (stop - start) <= self.batch and rows * self.held(start, stop) <= self.context

    def halved(self) -> "Limits":
        sizes = {name: getattr(self, name) // 2 for name in ("batch", "context", "short_replies", "replies")}
        return replace(self, **sizes)

    def copying(self) -> "Limits":
        return replace(self, copy_free=False)


@dataclass(eq=False)
class Segment:
    """Positions `start` to `stop` of `path`, computed once for all `readers`."""

    path: Row
    readers: list[Row]
    start: int
    stop: int
    children: list["Segment"] = field(default_factory=list)

    def taps(self) -> list[Tap]:
        return [tap for row in self.readers for tap in row.taps if tap.start < self.stop and tap.stop > self.start]

    def top(self, n_layers: int) -> int:
        """The highest block whose output is needed."""
        scored = any(position >= self.start for row in self.readers for position in row.scores)
        if scored or self.children or self.path.max_new_tokens:
            return n_layers - 1
        return max([0, *(tap.layer for tap in self.taps())])

    def first_edit(self) -> int | None:
        """The highest block up to which this segment can reuse an unedited pass over its tokens."""
        edits = [placed for placed in self.path.edits if placed.start < self.stop]
        layers = [placed.edit.layer for placed in edits if placed.stop > self.start]
        if not layers or self.path.max_new_tokens:
            return None
        highest = min(layers + [tap.layer - bool(tap.point) for tap in self.taps() if tap.layer != EMBEDDING])
        return highest if highest >= 0 else None


@dataclass
class Pass:
    """One forward pass. With `replay`, blocks up to that one return the stored output of `twins`."""

    segments: list[Segment]
    top: int
    replay: int | None = None
    twins: list[Segment] = field(default_factory=list)
    replays: list["Pass"] = field(default_factory=list)  # those that this pass, an unedited one, is stored for


@dataclass
class Fork:
    """All that continues from one stored prefix."""

    leaves: list[Pass]
    stems: list[tuple[Segment, "Fork"]]


def plan(rows: Sequence[Row], n_layers: int, limits: Limits, replay: bool = True) -> Fork:
    def passes(leaves: list[Segment], twins: dict[Segment, Segment]) -> list[Pass]:
        kinds: dict[tuple[int | None, int, int], list[Segment]] = defaultdict(list)
        for leaf in leaves:
            kinds[leaf.first_edit() if twins else None, leaf.top(n_layers), leaf.path.max_new_tokens].append(leaf)
        return [
            Pass(batch, top, layer, [twins[leaf] for leaf in batch if twins])
            for (layer, top, _), members in kinds.items()
            for batch in _batches(members, limits)
        ]

    def fork(segments: list[Segment]) -> Fork:
        leaves = [segment for segment in segments if not segment.children]
        edited = _twins(leaves, limits) if replay else {}
        replayed = {leaf for group in edited.values() for leaf in group}
        steps = passes([leaf for leaf in leaves if leaf not in replayed], {})
        for clean in _batches(list(edited), limits):  # one batch of stored outputs is held at a time
            twins = {leaf: twin for twin in clean for leaf in edited[twin]}
            replays = passes(list(twins), twins)
            steps.append(Pass(clean, max(step.replay or 0 for step in replays), replays=replays))
        return Fork(steps, [(stem, fork(stem.children)) for stem in segments if stem.children])

    return fork(_tree(rows, limits))


def work(fork: Fork, n_layers: int, limits: Limits) -> float:
    """The cost of a plan, in tokens passed through every block."""
    total = 0.0
    for step in (each for leaf in fork.leaves for each in (leaf, *leaf.replays)):
        blocks = step.top - (-1 if step.replay is None else step.replay)
        widths = [segment.stop - segment.start for segment in step.segments]
        if new_tokens := step.segments[0].path.max_new_tokens:
            passes = max(widths) - min(widths) + new_tokens
            total += sum(widths) + len(widths) * new_tokens + passes * limits.overhead
        else:
            total += blocks / n_layers * (len(widths) * max(widths) + limits.overhead)
    for stem, rest in fork.stems:
        total += stem.stop - stem.start + limits.overhead + work(rest, n_layers, limits)
    return total


def _keys(rows: Sequence[Row]) -> list[Array]:
    """A number for each position of each row, equal where the token and all that is done to it are."""
    names: dict[object, int] = {}
    keyed = []
    for row in rows:
        length = row.needed
        keys = np.array(row.tokens[:length], dtype=np.int64)
        bounds = {0, length, row.adapter_from, *(at for e in row.edits for at in (e.start, e.stop))}
        for start, stop in pairwise(sorted(at for at in bounds if at <= length)):
            effects = tuple(e.edit.effect for e in row.edits if e.start <= start < e.stop)
            keys[start:stop] += names.setdefault((effects, start >= row.adapter_from), len(names)) << 32
        if row.max_new_tokens:  # it goes its own way from here
            keys[-1] = names.setdefault(row, len(names)) << 32
        keyed.append(keys)
    return keyed


def _common(a: Array, b: Array) -> int:
    length = min(len(a), len(b))
    differ = np.flatnonzero(a[:length] != b[:length])
    return int(differ[0]) if differ.size else length


def _tree(rows: Sequence[Row], limits: Limits) -> list[Segment]:
    """The prefix tree of the rows, less the forks that would cost more than they save."""
    ordered = sorted(zip(_keys(rows), rows, strict=True), key=lambda pair: pair[0].tobytes())
    leaves: list[Segment] = []
    shared: list[int] = []  # what each leaf has in common with the next
    readers: list[Row] = []
    for index, (keys, row) in enumerate(ordered):
        readers.append(row)
        common = _common(keys, ordered[index + 1][0]) if index + 1 < len(ordered) else 0
        if common < len(keys):  # otherwise the next row begins with this one, and carries it
            leaves.append(Segment(row, readers, 0, len(keys)))
            shared.append(common)
            readers = []

    # Forks that are still open, shallowest first, each with the segments that start at it.
    stack: list[tuple[int, list[Segment]]] = [(0, [])]
    replies = sum(row.max_new_tokens > 0 for row in rows)
    for leaf, common in zip(leaves, shared, strict=True):
        closed = [leaf]
        while stack[-1][0] > common:
            depth, children = stack.pop()
            closed = _join(children + closed, max(stack[-1][0], common), depth, limits, replies)
        if stack[-1][0] == common:
            stack[-1][1].extend(closed)
        else:
            stack.append((common, closed))
    return stack[0][1]


def _join(children: list[Segment], start: int, stop: int, limits: Limits, replies: int) -> list[Segment]:
    """A fork costs two passes. One that parts some of the plan's `replies` from the rest also decodes them apart."""
    readers = [row for child in children for row in child.readers]
    parted = 0 < sum(row.max_new_tokens > 0 for row in readers) < replies
    leaves = [child for child in children if not child.children]
    steps = max((leaf.path.max_new_tokens for leaf in leaves), default=0) if parted else 0
    worthwhile = (len(children) - 1) * (stop - start) >= (2 + steps) * limits.overhead
    for child in children:
        child.start = stop if worthwhile else start
    if not worthwhile:
        return children
    return [Segment(children[0].path, readers, start, stop, children)]


def _twins(leaves: list[Segment], limits: Limits) -> dict[Segment, list[Segment]]:
    """Unedited segments, each with the edited leaves of the same tokens, where those are worth replaying."""
    alike: dict[object, dict[Segment, int]] = defaultdict(dict)
    for leaf in leaves:
        if (layer := leaf.first_edit()) is not None:
            alike[leaf.path.tokens[leaf.start : leaf.stop], leaf.path.adapter_from][leaf] = layer + 1
    twins = {}
    for group in alike.values():
        first = next(iter(group))
        saved_blocks = sum(group.values()) - max(group.values())
        if saved_blocks * (first.stop - first.start) > limits.overhead * max(group.values()):
            row = Row(first.path.tokens, adapter_from=first.path.adapter_from)
            twins[Segment(row, [], first.start, first.stop)] = list(group)
    return twins


def _batches(segments: list[Segment], limits: Limits) -> Iterator[list[Segment]]:
    """Segments of similar length, cut where a batch is full or its padding costs more than a pass."""
    batch: list[Segment] = []
    for segment in sorted(segments, key=lambda segment: segment.stop):
        new_tokens = segment.path.max_new_tokens
        if not batch:
            full = False
        elif new_tokens:  # longer prompts are fed a token at a time while the others decode
            full = segment.stop - batch[0].stop > new_tokens // 2 and len(batch) >= limits.overhead
            full |= segment.stop - batch[-1].stop > new_tokens
            # Few long replies reach their limit, and a step costs nearly as much for few rows as for many.
            room = limits.context if new_tokens > LONG_REPLY else limits.short_replies
            full |= (len(batch) + 1) * (limits.held(segment.start, segment.stop) + new_tokens) > room
            full |= len(batch) >= limits.replies
        else:
            full = len(batch) * (segment.stop - batch[-1].stop) > 2 * limits.overhead
            full |= not limits.fits(len(batch) + 1, segment.start, segment.stop)
        if full:
            yield batch
            batch = []
        batch.append(segment)
    if batch:
        yield batch
