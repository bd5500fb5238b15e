"""Fork and replay: runs a plan through the model's own forward pass."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from . import caches
from .anatomy import Anatomy
from .attention import SharedPrefix
from .hooks import Hooks, hidden_of, with_hidden
from .plain import run_plain
from .plan import Fork, Limits, Pass, Segment, plan
from .reading import extend, fill_scores
from .rows import Row


class Executor:
    def __init__(self, anatomy: Anatomy, limits: Limits, replay: bool, copy_free: bool) -> None:
        self._anatomy, self._limits, self._replay, self._copy_free = anatomy, limits, replay, copy_free

    def run(self, rows: Sequence[Row]) -> None:
        anatomy = self._anatomy
        too_long = {row for row in rows if len(row.tokens) + row.max_new_tokens > anatomy.stable_length}
        run_plain(anatomy, [row for row in rows if row in too_long])
        rows = [row for row in rows if row not in too_long]
        self._walk(plan(rows, len(anatomy.blocks), self._limits, self._replay), None)

    def _walk(self, fork: Fork, prefix: Any) -> None:
        stored = self._store_clean_outputs(fork, prefix)
        for step in fork.leaves:
            if step.segments[0].path.max_new_tokens:
                self._generate(step.segments, prefix)
            else:
                self._score(step, prefix, stored)
        del stored
        for stem, rest in fork.stems:
            with Hooks(self._anatomy, stem.start, stem.stop) as hooks:
                cache, _ = self._forward(hooks, [stem], caches.fork(prefix, 1), keep=True)
            self._walk(rest, cache)

    def _store_clean_outputs(self, fork: Fork, prefix: Any) -> dict[tuple[Segment, int], Any]:
        layers = {step.replay for step in fork.leaves if step.replay is not None}
        stored = {}
        for step in fork.clean:
            with self._hooks(step) as hooks:
                for layer in layers:
                    hooks.record(layer)
                self._last_pass(hooks, step.segments, prefix)
            for layer in layers:
                output = hooks.outputs[layer]
                for twin, hidden in zip(step.segments, hidden_of(output), strict=True):
                    stored[twin, layer] = with_hidden(output, hidden[: twin.stop - twin.start])
        return stored

    def _score(self, step: Pass, prefix: Any, stored: dict[tuple[Segment, int], Any]) -> None:
        with self._hooks(step) as hooks:
            if step.replay is not None:
                outputs = [stored[twin, step.replay] for twin in step.twins]
                hidden = torch.nn.utils.rnn.pad_sequence(list(map(hidden_of, outputs)), batch_first=True)
                hooks.replay(step.replay, with_hidden(outputs[0], hidden))
            self._last_pass(hooks, step.segments, prefix)

    def _last_pass(self, hooks: Hooks, segments: list[Segment], prefix: Any) -> None:
        """A pass that nothing continues from, so its keys and values are not stored."""
        update: caches.Update = caches.joined
        if self._copy_free:
            shared = SharedPrefix()
            hooks.enter_context(shared.attending())
            update = shared.hand_over
        self._forward(hooks, segments, caches.fork(prefix, len(segments), update))

    def _generate(self, segments: list[Segment], prefix: Any) -> None:
        cache = caches.fork(prefix, len(segments))
        start, stop = segments[0].start, min(segment.stop for segment in segments)
        while segments:
            with Hooks(self._anatomy, start, stop) as hooks:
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
        hooks.narrow_head([index for index, _ in places], [column for _, column in places])

        arguments = {self._anatomy.cache_argument: cache, "use_cache": keep or cache is not None}
        if self._anatomy.shape.invocation:  # PEFT would look for the invocation in these tokens alone
            arguments["alora_offsets"] = [max(stop - s.path.adapter_from, 0) for s in segments]
        output = self._anatomy.model(input_ids=torch.tensor(ids, device=self._anatomy.device), **arguments)
        fill_scores(output.logits[0], wanted)
        return output[self._anatomy.cache_argument] if keep else None, output.logits[0]
