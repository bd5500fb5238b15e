"""Matrix products in float32 on a CPU through oneDNN. Torch's default, MKL, runs at half that rate on AMD's."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn

SMALLEST_WEIGHT = 2**16  # below this, preparing a kernel for each shape costs more than it saves


def onednn_layers(model: nn.Module) -> list[nn.Linear]:
    """Those that are nothing but a matrix: not quantised, sliced between ranks, or moved about by accelerate."""
    usable = torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled
    if not (usable and torch.backends.cpu.get_cpu_capability().startswith("AVX")):
        return []
    return [
        layer
        for layer in model.modules()
        if type(layer) is nn.Linear
        and "forward" not in vars(layer)
        and type(layer.weight) is nn.Parameter
        and (layer.weight.device.type, layer.weight.dtype) == ("cpu", torch.float32)
        and layer.weight.numel() >= SMALLEST_WEIGHT
    ]


def onednn_product(layer: nn.Linear, states: Tensor) -> Tensor:
    if not states.numel() or states.dtype != torch.float32:
        return nn.Linear.forward(layer, states)
    product: Tensor = torch.ops.mkldnn._linear_pointwise(states, layer.weight, layer.bias, "none", [], "")
    return product


@contextmanager
def through_onednn(model: nn.Module) -> Iterator[None]:
    layers = onednn_layers(model)
    try:
        for layer in layers:
            vars(layer)["forward"] = partial(onednn_product, layer)
        yield
    finally:
        for layer in layers:
            vars(layer).pop("forward", None)
