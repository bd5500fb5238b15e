"""Fork and replay: runs a plan through the model's own forward pass."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from introcheck.backends.hf.anatomy import Anatomy
from introcheck.backends.hf.hooks import Hooks, hidden_of, with_hidden
from introcheck.backends.hf.memory import halving
from introcheck.backends.hf.rows import Row
from . import caches
from .kernels import through_onednn
from .logits import extend, fill_scores
from .plain import run_plain
from .plan import Fork, Limits, Pass, Segment, plan
from .shared_prefix import SharedPrefix

# Past this many new tokens in a row, a copy of the prefix costs less than a table of attention scores.
LONGEST_COPY_FREE = 64


@dataclass(frozen=True)
class Shortcuts:
    """Those beyond the fork. Each is exact on most architectures, and the load-time check says on which."""

    replay: bool = True
    copy_free: bool = True  # rows attend to the one stored prefix
    narrow: bool = True  # the last block finishes only the positions that are read
    onednn: bool = True


class Executor:
    def __init__(self, anatomy: Anatomy, limits: Limits, shortcuts: Shortcuts) -> None:
        self._anatomy, self._limits, self._shortcuts = anatomy, limits, shortcuts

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
        with through_onednn(self._anatomy.model) if self._shortcuts.onednn else nullcontext():
            self._walk(plan(waiting, len(self._anatomy.blocks), self._limits, self._shortcuts.replay), None, finished)

    def _walk(self, fork: Fork, prefix: Any, finished: set[Row]) -> None:
        for leaf in fork.leaves:
            stored = self._clean_outputs(leaf, prefix) if leaf.replays else {}
            for step in leaf.replays or [leaf]:
                if step.segments[0].path.max_new_tokens:
                    self._generate(step.segments, prefix)
                else:
                    self._score(step, prefix, stored)
                finished.update(row for segment in step.segments for row in segment.readers)
            del stored
        for stem, rest in fork.stems:
            with Hooks(self._anatomy, stem.start, stem.stop) as hooks:
                cache, _ = self._forward(hooks, [stem], caches.fork(prefix, 1), keep=True)
            self._walk(rest, cache, finished)

    def _clean_outputs(self, step: Pass, prefix: Any) -> dict[tuple[Segment, int], Any]:
        layers = {each.replay for each in step.replays if each.replay is not None}
        with self._hooks(step) as hooks:
            for layer in layers:
                hooks.record(layer)
            self._last_pass(hooks, step.segments, prefix)
        return {
            (twin, layer): with_hidden(hooks.outputs[layer], hidden[: twin.stop - twin.start])
            for layer in layers
            for twin, hidden in zip(step.segments, hidden_of(hooks.outputs[layer]), strict=True)
        }

    def _score(self, step: Pass, prefix: Any, stored: dict[tuple[Segment, int], Any]) -> None:
        with self._hooks(step) as hooks:
            if step.replay is not None:
                outputs = [stored[twin, step.replay] for twin in step.twins]
                hidden = torch.nn.utils.rnn.pad_sequence(list(map(hidden_of, outputs)), batch_first=True)
                hooks.replay(step.replay, with_hidden(outputs[0], hidden))
            self._last_pass(hooks, step.segments, prefix)

    def _shared(self, prefix: Any, segments: list[Segment]) -> SharedPrefix | None:
        short = max(segment.stop - segment.start for segment in segments) <= LONGEST_COPY_FREE
        return SharedPrefix() if self._shortcuts.copy_free and prefix is not None and short else None

    def _last_pass(self, hooks: Hooks, segments: list[Segment], prefix: Any) -> None:
        """A pass that nothing continues from, so its keys and values are not stored."""
        shared = self._shared(prefix, segments)
        with shared.attending() if shared else nullcontext():
            cache = caches.fork(prefix, len(segments), shared.hand_over if shared else caches.joined)
            self._forward(hooks, segments, cache)

    def _generate(self, segments: list[Segment], prefix: Any) -> None:
        shared = self._shared(prefix, segments)
        cache = caches.branch(prefix, len(segments), shared.hand_over) if shared else caches.fork(prefix, len(segments))
        start, stop = segments[0].start, min(segment.stop for segment in segments)
        while segments:
            with Hooks(self._anatomy, start, stop) as hooks, shared.attending() if shared else nullcontext():
                cache, logits = self._forward(hooks, segments, cache, keep=True, sample=True)
            going = [
                index
                for index, segment in enumerate(segments)
                if stop < segment.stop or extend(segment.path, logits[index], self._anatomy.stop_tokens)
            ]
            if 0 < len(going) < len(segments):
                cache.reorder_cache(torch.tensor(going))
            segments, start, stop = [segments[index] for index in going], stop, stop + 1

    def _hooks(self, step: Pass) -> Hooks:
        stop = max(segment.stop for segment in step.segments)
        return Hooks(self._anatomy, step.segments[0].start, stop, top=step.top)

    def _forward(
        self, hooks: Hooks, segments: list[Segment], cache: Any, keep: bool = False, sample: bool = False
    ) -> tuple[Any, Tensor]:
        """One pass that fills the readings in its range. With `sample`, each row's last logits come first.

        Shorter rows are padded on the right. No real token can see that padding, so no mask is needed.
        """
        start, stop = hooks.start, hooks.stop
        places = {(index, stop - start - 1): index for index in range(len(segments) if sample else 0)}
        wanted, ids = [], []
        for index, segment in enumerate(segments):
            hooks.apply(index, segment.path, segment.readers)
            tokens = (*segment.path.tokens, *segment.path.generated)[start:stop]
            ids.append(tokens + tokens[-1:] * (stop - start - len(tokens)))
            for position, scores in (item for row in segment.readers for item in row.scores.items()):
                if start <= position < stop:
                    wanted.append((places.setdefault((index, position - start), len(places)), scores))
        read = [index for index, _ in places], [column for _, column in places]
        hooks.narrow_head(*read)
        hooks.exact_logits(token for _, scores in wanted for token in scores)
        if self._shortcuts.narrow:
            hooks.narrow_last_block(*read)

        arguments = {self._anatomy.cache_argument: cache, "use_cache": keep or cache is not None}
        arguments |= self._anatomy.adapter_arguments(stop - segment.path.adapter_from for segment in segments)
        output = self._anatomy.model(input_ids=torch.tensor(ids, device=self._anatomy.device), **arguments)
        fill_scores(output.logits[0], wanted)
        return output[self._anatomy.cache_argument] if keep else None, output.logits[0]
