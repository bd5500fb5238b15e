"""Trials as rows, with the rows of their donors: those are run first, and each only once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from introcheck.backends.hf.chat import Chat
from introcheck.backends.hf.rows import NEVER, Compiled, HookPoint, Overwrite, Placed, Row, Shape, Tap
from introcheck.core.errors import InputError, shorten
from introcheck.core.trials import MLP, Attribution, Patch, Trial


@dataclass(frozen=True)
class Attributed:
    """One row that scores every option, and its donor's, which is yet to be tapped."""

    trial: Compiled
    option: int
    row: Row
    start: int
    donor: Row


class Job:
    def __init__(self, trials: Sequence[Trial], chat: Chat, shape: Shape, written: Sequence[str] = ()) -> None:
        """`written` has what the model had written of each reply."""
        self._shape = shape
        self._compile = cache(lambda donor: Compiled(replace(donor, captures=()), chat, shape))
        self._donors: dict[object, Row] = {}
        self._taps: dict[tuple[Row, HookPoint, int], Tap] = {}
        self.compiled = [
            Compiled(trial, chat, shape, written[at] if written else "") for at, trial in enumerate(trials)
        ]
        self.attributed: dict[int, Attributed] = {}
        for index, compiled in enumerate(self.compiled):
            if (compiled.trial.patch or compiled.trial.attribution) and not shape.n_heads:
                raise InputError("The heads and MLPs of this architecture were not found, so none can be patched.")
            if compiled.trial.patch:
                self._patch(compiled, compiled.trial.patch)
            if compiled.trial.attribution:
                self.attributed[index] = self._attribute(compiled, compiled.trial.attribution)

    @property
    def donors(self) -> list[Row]:
        return [row for row in self._donors.values() if row.taps]

    @property
    def rows(self) -> list[Row]:
        """All but those of attributions, which are scored in their own pass."""
        skipped = {index for index, each in self.attributed.items() if not each.trial.trial.captures}
        return [row for index, trial in enumerate(self.compiled) if index not in skipped for row in trial.rows]

    def _patch(self, compiled: Compiled, patch: Patch) -> None:
        heads = defaultdict(list)
        for layer, head in sorted(patch.parts):
            if not (0 <= layer < self._shape.n_layers and MLP <= head < self._shape.n_heads):
                raise InputError(f"This model has no head {head} in block {layer}.")
            heads[HookPoint(layer, head == MLP)].append(head)
        start = compiled.prompt.locate(patch.span)[0]
        for row in compiled.rows:
            donors = list(self._donor_rows(compiled, row, patch.span, patch.donors))
            length = len(row.tokens) - start
            overwrites = [
                Overwrite(point, heads[point], [self._tap(donor, point, length) for donor in donors], patch.effect)
                for point in heads
            ]
            row.edits = [*row.edits, *(Placed(overwrite, start, NEVER) for overwrite in overwrites)]

    def _attribute(self, compiled: Compiled, attribution: Attribution) -> Attributed:
        longest = max(compiled.rows, key=lambda row: len(row.tokens))
        if any(longest.tokens[: len(row.tokens)] != row.tokens for row in compiled.rows):
            raise InputError("An attribution needs options that differ only in their last token, such as numbers.")
        scores: dict[int, dict[int, float]] = defaultdict(dict)
        for row in compiled.rows:
            for position, tokens in row.scores.items():
                scores[position] |= tokens
        start = compiled.prompt.locate(attribution.span)[0]
        frozen = min([start, longest.adapter_from, *(placed.start for placed in longest.edits)])
        (donor,) = self._donor_rows(compiled, longest, attribution.span, [attribution.donor])
        row = replace(longest, scores=dict(scores), taps=(), frozen=frozen)
        return Attributed(compiled, attribution.option, row, start, donor)

    def _donor_rows(self, compiled: Compiled, row: Row, span: str, donors: Sequence[Trial]) -> Iterable[Row]:
        start, tail = compiled.prompt.locate(span)[0], row.tokens[len(compiled.prompt.ids) :]
        for donor in map(self._compile, donors):
            if donor.prompt.ids[donor.prompt.locate(span)[0] :] != compiled.prompt.ids[start:]:
                raise InputError(f"From {shorten(span)!r} on, a donor must have the same tokens as its trial.")
            name = (repr(donor.trial.treatment), tail)
            if name not in self._donors:
                self._donors[name] = donor.continued(tail)
            yield self._donors[name]

    def _tap(self, donor: Row, point: HookPoint, length: int) -> Tap:
        if (donor, point, length) not in self._taps:
            end = len(donor.tokens)
            tap = self._taps[donor, point, length] = Tap(point.layer, end - length, end, point)
            donor.taps = [*donor.taps, tap]
        return self._taps[donor, point, length]
