"""What a fine-tune is made of: frozen data, like trials."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .trials import Trial

ADAPTER_CONFIG, ADAPTER_WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
ADAPTER_FILES = (ADAPTER_WEIGHTS, ADAPTER_CONFIG)  # in the order written: the last marks an adapter as whole
OnStep = Callable[[int, float | None], None]  # the steps done, and the last one's loss unless it was restored


@dataclass(frozen=True)
class Lesson:
    """The text that the reply should start with, after the trial's messages and under its edits.

    A `hint` numbers the kind of lesson. The state after the recipe's `hint_layer` is taught to tell the
    kinds apart, which shortens the search when the reply depends on a kind and on something else together.
    """

    trial: Trial
    reply: str
    hint: int | None = None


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
class Course:
    """The lessons are taught once each, in the order given."""

    lessons: Sequence[Lesson]
    recipe: Recipe

    @property
    def steps(self) -> int:
        return -(-len(self.lessons) // self.recipe.batch)
