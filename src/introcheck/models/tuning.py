"""Fine-tuning with PEFT. A killed run goes on from its checkpoint, and ends where an unbroken one would."""

import time
import warnings
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from ..errors import RunError
from ..files import as_json, write_atomically
from ..training import ADAPTER_CONFIG, ADAPTER_WEIGHTS, Course, OnStep, Recipe
from .adapters import sharing_weights
from .anatomy import Anatomy, dissect
from .chat import Chat
from .gradients import Differentiable
from .hints import Hints
from .hooks import hidden_of
from .lessons import lesson_rows

CHECKPOINT = "checkpoint.safetensors"
SECONDS_BETWEEN_CHECKPOINTS = 20.0
WARM_UP, DECAY = 0.04, 0.35  # shares of the steps


def fine_tune(base: Anatomy, chat: Chat, course: Course, folder: Path, on_step: OnStep) -> None:
    """Write the adapter to `folder`. The base model is left as it is."""
    recipe = course.recipe
    invocation, rows = lesson_rows(base, chat, course)
    passes, hints = Differentiable(base, rows), Hints(course, base.shape.width)
    # If just the tokens from the invocation on are computed, a plain LoRA does the same with less masking.
    always_on = passes.shares and all(row.frozen == row.adapter_from for row in rows)
    model = _adapted(base, recipe, () if always_on else invocation)
    passes.switch_to(dissect(model, None))
    weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    optimiser = torch.optim.AdamW(weights.values(), betas=(0.9, 0.98), weight_decay=0.0, fused=True)
    done = _restore(folder / CHECKPOINT, weights, optimiser)
    on_step(done, None)
    saved = time.monotonic()
    for step in range(done, course.steps):
        taught = slice(step * recipe.batch, (step + 1) * recipe.batch)
        batch = rows[taught]
        with torch.enable_grad(), passes.hooks(batch) as hooks:
            if hints.kinds:
                hooks.record(recipe.hint_layer)
            total = loss = -passes.logprobs(batch, hooks).sum() / len(batch)
            if hints.kinds:
                spans = [slice(row.frozen - passes.start(row), len(row.tokens) - passes.start(row)) for row in batch]
                kinds = [lesson.hint for lesson in course.lessons[taught]]
                total = loss + hints.loss(hidden_of(hooks.outputs[recipe.hint_layer]), spans, kinds)
            total.backward()
        if not nn.utils.clip_grad_norm_(weights.values(), 1.0).isfinite():
            raise RunError("Training gave NaN. Use --dtype float32 or bfloat16.")
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * _pace((step + 0.5) / course.steps)
        optimiser.step()
        optimiser.zero_grad()
        if time.monotonic() - saved >= SECONDS_BETWEEN_CHECKPOINTS:
            _checkpoint(folder / CHECKPOINT, weights, optimiser, step + 1)
            saved = time.monotonic()
        on_step(step + 1, loss.item())
    _save(model, invocation, folder)
    (folder / CHECKPOINT).unlink(missing_ok=True)


def _pace(share: float) -> float:
    return min(share / WARM_UP, 1, (1 - share) / DECAY)


def _adapted(base: Anatomy, recipe: Recipe, invocation: tuple[int, ...]) -> Any:
    names = {module: name for name, module in base.model.named_modules()}
    layers = recipe.layers or range(len(base.blocks))
    if recipe.bias_only:
        maps = [base.mlp_projection(layer) for layer in layers]
    else:
        maps = [m for layer in layers for m in base.blocks[layer].modules() if isinstance(m, nn.Linear | Conv1D)]
    config = LoraConfig(
        task_type="CAUSAL_LM",
        r=1 if recipe.bias_only else recipe.rank,
        lora_alpha=1 if recipe.bias_only else 2 * recipe.rank,
        lora_bias=recipe.bias_only,
        target_modules=[names[module] for module in maps],
        fan_in_fan_out=isinstance(maps[0], Conv1D),
        alora_invocation_tokens=list(invocation) or None,
    )
    with torch.random.fork_rng(devices=[]), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # PEFT warns that such an adapter cannot be merged
        torch.default_generator.manual_seed(recipe.seed)
        model = get_peft_model(sharing_weights(base.model), config).eval()
    for name, weight in model.named_parameters():
        if recipe.bias_only and not name.endswith(".bias"):
            weight.requires_grad_(False)
    return model


def _checkpoint(file: Path, weights: dict[str, Tensor], optimiser: torch.optim.Optimizer, done: int) -> None:
    tensors = {f"weight/{name}": weight.detach() for name, weight in weights.items()}
    for name, weight in weights.items():
        tensors |= {f"{kind}/{name}": value for kind, value in optimiser.state[weight].items()}
    write_atomically(file, safetensors.torch.save(tensors | {"done": torch.tensor(done)}))


def _restore(file: Path, weights: dict[str, Tensor], optimiser: torch.optim.Optimizer) -> int:
    """The steps already done. A damaged checkpoint counts as none."""
    try:
        tensors = safetensors.torch.load_file(file)
    except (OSError, safetensors.SafetensorError):
        return 0
    done = int(tensors.pop("done"))
    for key, value in tensors.items():
        kind, name = key.split("/", 1)
        if kind == "weight":
            weights[name].data.copy_(value)
        else:
            optimiser.state[weights[name]][kind] = value.to(weights[name].device, copy=True)
    return done


def _save(model: Any, invocation: tuple[int, ...], folder: Path) -> None:
    """The files of PEFT's save_pretrained, the configuration last: it marks the adapter as whole."""
    tensors = get_peft_model_state_dict(model, save_embedding_layers=False)
    write_atomically(folder / ADAPTER_WEIGHTS, safetensors.torch.save(tensors, metadata={"format": "pt"}))
    config = model.active_peft_config.to_dict() | {
        "inference_mode": True,
        "alora_invocation_tokens": invocation or None,
    }
    write_atomically(
        folder / ADAPTER_CONFIG, as_json({k: sorted(v) if isinstance(v, set) else v for k, v in config.items()})
    )
