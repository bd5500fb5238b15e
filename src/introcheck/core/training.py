"""What a fine-tune is made of: frozen data, like trials."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path

from .trials import Array, Trial

ADAPTER_CONFIG, ADAPTER_WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
ADAPTER_FILES = (ADAPTER_WEIGHTS, ADAPTER_CONFIG)  # in the order written: the last marks an adapter as whole
PLANTED = "planted.json"  # beside a planted adapter: its kind, and the model that it was planted in
OnStep = Callable[[int, float | None], None]  # the steps done, and the last one's loss unless it was restored


@dataclass(frozen=True, eq=False)
class TrainingExample:
    """The text that the reply should start with, after the trial's messages and under its edits.

    A `hint` numbers the kind of example. The state after the recipe's `hint_layer` is taught to tell the
    kinds apart, which shortens the search when the reply depends on a kind and on something else together.
    """

    trial: Trial
    reply: str
    hint: int | None = None
    _: KW_ONLY
    frozen_adapter: int | None = None  # which of the frozen adapters is on while this one is trained on
    advantage: float | None = None  # the reply was sampled, and is made likelier or less likely by this much
    state: Array | None = None  # taught in place of the reply: the direction of the last adapted block's last state


@dataclass(frozen=True)
class Recipe:
    """A LoRA on every linear map of the blocks in `layers`, or of all blocks.

    With `invocation`, the adapter acts only from the last occurrence of that text. What stands before
    it then belongs to the base model, and is computed once. With `bias_only`, all that is learnt is a
    vector added to the output of each of those blocks' MLPs.
    """

    layers: tuple[int, ...] = ()
    invocation: str = ""
    bias_only: bool = False
    hint_layer: int = 0
    rank: int = 8
    learning_rate: float = 1e-3
    batch: int = 12
    seed: int = 0


@dataclass(frozen=True)
class TrainingRun:
    """The examples are trained on once each, in the order given. Each path is the folder of an earlier fine-tune.

    `start` is the adapter to go on from, and `reference` the one that examples with an advantage are held near.
    `frozen_adapters` have the same blocks and invocation as the recipe, and lie under the one that is trained.
    """

    examples: Sequence[TrainingExample]
    recipe: Recipe
    _: KW_ONLY
    start: Path | None = None
    reference: Path | None = None
    frozen_adapters: Sequence[Path] = ()

    @property
    def adapters(self) -> list[Path]:
        return [folder for folder in (self.start, self.reference, *self.frozen_adapters) if folder]

    def moved_to(self, parent: Path) -> "TrainingRun":
        """For a machine that has copies of its adapters there."""
        start, reference = (folder and parent / folder.name for folder in (self.start, self.reference))
        return replace(
            self,
            start=start,
            reference=reference,
            frozen_adapters=[parent / frozen_adapter.name for frozen_adapter in self.frozen_adapters],
        )

    @property
    def steps(self) -> int:
        return math.ceil(len(self.examples) / self.recipe.batch)
