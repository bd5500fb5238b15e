"""Fork and replay: runs a plan through the model's own forward pass."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from torch import Tensor

from introcheck.backends.hf.anatomy import Anatomy
from introcheck.backends.hf.devices import sent
from introcheck.backends.hf.edits import Edits
from introcheck.backends.hf.hooks import Hooks, hidden_of, with_hidden
from introcheck.backends.hf.memory import halving
from introcheck.backends.hf.rows import Row
from . import caches
from .kernels import through_onednn
from .logits import Scores
from .plain import run_plain
from .plan import LONGEST_COPY_FREE, Fork, Limits, Pass, Segment, plan
from .replies import Replies
from .shared_prefix import SharedPrefix

WORTH_SHRINKING = 0.9  # of a batch's replies go on. To drop the others, its cache must be copied


@dataclass(frozen=True)
class Shortcuts:
    """Those beyond the fork. Each is exact on most architectures, and the load-time check says on which."""

    replay: bool = True
    copy_free: bool = True  # rows attend to the one stored prefix
    fused: bool = True  # through the device's own kernel
    in_place: bool = True  # a reply's keys and values go into a cache that is made once
    narrow: bool = True  # the last block finishes only the positions that are read
    onednn: bool = True


class Batch(NamedTuple):
    segments: list[Segment]
    ids: Tensor  # of this pass
    edits: Edits


class Executor:
    def __init__(self, anatomy: Anatomy, limits: Limits, shortcuts: Shortcuts) -> None:
        self._anatomy, self._limits, self._shortcuts = anatomy, limits, shortcuts
        self._scores = Scores()

    def run(self, rows: Sequence[Row]) -> None:
        """When memory runs out, batches are halved for good, and the rows not yet finished are planned again."""
        anatomy = self._anatomy
        too_long = [row for row in rows if len(row.tokens) + row.max_new_tokens > anatomy.stable_length]
        run_plain(anatomy, too_long)
        attempt = partial(self._attempt, rows, set(too_long))
        if anatomy.ranks > 1:  # one rank cannot halve alone, while the others wait for it inside the model
            attempt(self._limits.batch)
        else:
            halving(self._limits.batch, attempt)

    def _attempt(self, rows: Sequence[Row], finished: set[Row], batch: int) -> None:
        """Runs the rows that are not yet `finished`, and adds them to that set as it goes."""
        if batch < self._limits.batch:
            self._limits = self._limits.halved()
        waiting = [row for row in rows if row not in finished]
        if not waiting:
            return
        for row in waiting:
            row.forget()
        limits = self._limits if self._shortcuts.copy_free and self._shortcuts.fused else self._limits.copying()
        self._scores = Scores()
        try:
            with through_onednn(self._anatomy.model) if self._shortcuts.onednn else nullcontext():
                self._walk(plan(waiting, len(self._anatomy.blocks), limits, self._shortcuts.replay), None, finished)
        finally:
            self._scores.fetch()

    def _walk(self, fork: Fork, prefix: Any, finished: set[Row]) -> None:
        for leaf in fork.leaves:
            stored = self._clean_outputs(leaf, prefix) if leaf.replays else {}
            for step in leaf.replays or [leaf]:
                if step.segments[0].path.max_new_tokens:
                    self._generate(step.segments, prefix)
                else:
                    self._score(step, prefix, leaf.segments, stored)
                finished.update(row for segment in step.segments for row in segment.readers)
            del stored
        for stem, rest in fork.stems:
            with Hooks(self._anatomy, stem.start, stem.stop) as hooks:
                cache, _ = self._forward(hooks, self._batch([stem], stem.stop), caches.fork(prefix, 1), keep=True)
            self._walk(rest, cache, finished)

    def _clean_outputs(self, step: Pass, prefix: Any) -> dict[int, Any]:
        with self._hooks(step) as hooks:
            for layer in {each.replay for each in step.replays if each.replay is not None}:
                hooks.record(layer)
            self._last_pass(hooks, step.segments, prefix)
        return hooks.outputs

    def _score(self, step: Pass, prefix: Any, clean: list[Segment], stored: dict[int, Any]) -> None:
        with self._hooks(step) as hooks:
            if step.replay is not None:
                output, places = stored[step.replay], {twin: place for place, twin in enumerate(clean)}
                twins = sent([places[twin] for twin in step.twins], hidden_of(output).device)
                hooks.replay(step.replay, with_hidden(output, hidden_of(output)[twins, : hooks.stop - hooks.start]))
            self._last_pass(hooks, step.segments, prefix)

    def _shared(self, prefix: Any, segments: list[Segment]) -> SharedPrefix | None:
        short = max(segment.stop - segment.start for segment in segments) <= LONGEST_COPY_FREE
        shares = self._shortcuts.copy_free and prefix is not None and short
        return SharedPrefix(self._shortcuts.fused) if shares else None

    def _last_pass(self, hooks: Hooks, segments: list[Segment], prefix: Any) -> None:
        """A pass that nothing continues from, so its keys and values are not stored."""
        shared = self._shared(prefix, segments)
        with shared.attending() if shared else nullcontext():
            cache = caches.fork(prefix, len(segments), shared.hand_over if shared else caches.joined)
            self._forward(hooks, self._batch(segments, hooks.stop), cache)

    def _generate(self, segments: list[Segment], prefix: Any) -> None:
        start, stop = segments[0].start, min(segment.stop for segment in segments)
        end = max(segment.stop + segment.path.max_new_tokens for segment in segments)
        shared, batch = self._shared(prefix, segments), self._batch(segments, stop)
        replies = Replies([segment.path for segment in segments], stop, self._anatomy.stop_tokens)
        cache = caches.fork(prefix, len(segments))
        if shared:
            caches.branch(cache, end, shared.hand_over)
        while True:
            with Hooks(self._anatomy, start, stop) as hooks, shared.attending() if shared else nullcontext():
                cache, logits = self._forward(hooks, batch, cache, keep=True, sample=True)
            tokens = replies.choose(logits)
            batch = batch._replace(ids=tokens.to(self._anatomy.device)[:, None])
            if replies.is_worth_a_look:
                if not (going := replies.going()):
                    return
                if len(going) <= WORTH_SHRINKING * len(batch.segments):
                    batch = self._shrunk(batch, going, cache, replies)
            if self._shortcuts.in_place and start == segments[0].start:
                caches.make_room(cache, end)
            start, stop = stop, stop + 1

    def _shrunk(self, batch: Batch, going: list[int], cache: Any, replies: Replies) -> Batch:
        kept, segments = sent(going, batch.ids.device), [batch.segments[index] for index in going]
        cache.reorder_cache(kept)
        replies.keep(going)
        return Batch(segments, batch.ids[kept], self._edits(segments))

    def _hooks(self, step: Pass) -> Hooks:
        stop = max(segment.stop for segment in step.segments)
        return Hooks(self._anatomy, step.segments[0].start, stop, top=step.top)

    def _batch(self, segments: list[Segment], stop: int) -> Batch:
        """Shorter rows are padded on the right. No real token can see that padding, so no mask is needed."""
        start = segments[0].start
        pieces = (segment.path.tokens[start:stop] for segment in segments)
        ids = [piece + piece[-1:] * (stop - start - len(piece)) for piece in pieces]
        return Batch(segments, sent(ids, self._anatomy.device), self._edits(segments))

    def _edits(self, segments: list[Segment]) -> Edits:
        return Edits([segment.path for segment in segments], self._anatomy.shape.n_heads)

    def _forward(
        self, hooks: Hooks, batch: Batch, cache: Any, keep: bool = False, sample: bool = False
    ) -> tuple[Any, Tensor]:
        """One pass that fills the readings in its range. With `sample`, it gives each row's last logits."""
        start, stop, segments = hooks.start, hooks.stop, batch.segments
        places = {(index, stop - start - 1): index for index in range(len(segments) if sample else 0)}
        wanted = []
        hooks.edit(batch.edits)
        for index, segment in enumerate(segments):
            if segment.stop > start:
                hooks.tap(index, segment.readers)
                for position, scores in (item for row in segment.readers for item in row.scores.items()):
                    if start <= position < stop:
                        wanted.append((places.setdefault((index, position - start), len(places)), scores))
        if not sample or stop - start > 1:  # a step of a reply reads all that it computes
            read = [index for index, _ in places], [column for _, column in places]
            hooks.narrow_head(*read)
            if self._shortcuts.narrow:
                hooks.narrow_last_block(*read)
        hooks.exact_logits(token for _, scores in wanted for token in scores)

        arguments = {self._anatomy.cache_argument: cache, "use_cache": keep or cache is not None}
        arguments |= self._anatomy.adapter_arguments(stop - segment.path.adapter_from for segment in segments)
        output = self._anatomy.model(input_ids=batch.ids, **arguments)
        logits = output.logits.flatten(0, 1)
        self._scores.read(logits, wanted)
        return output[self._anatomy.cache_argument] if keep else None, logits[: len(segments)]
