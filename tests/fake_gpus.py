"""GPUs on a machine that has none. CPU storages are labelled with a device, and mixing labels fails as in CUDA."""

import weakref
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CPU = torch.device("cpu")
SLOW_MEMORY = {"memory_clock_rate": 1, "memory_bus_width": 8}
ACROSS = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "expand_as", "view_as", "reshape_as", "backward"}
LIKE_THE_FIRST = {"new_tensor", "new_zeros", "new_ones", "new_full", "new_empty"}
FETCHES = {
    "item",
    "tolist",
    "__int__",
    "__float__",
    "__bool__",
    "__index__",
    "equal",
    "unique",
    "nonzero",
    "new_tensor",
}
FLASH, FLASH_FOR_CPU = "_scaled_dot_product_flash_attention", torch.ops.aten._scaled_dot_product_flash_attention_for_cpu


def _as_gpu(value):
    if isinstance(value, int) and not isinstance(value, bool):
        return torch.device("cuda", value)
    if isinstance(value, str | torch.device) and torch.device(value).type == "cuda":
        return torch.device("cuda", torch.device(value).index or 0)
    return None


class Labelled(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.labels = weakref.WeakKeyDictionary()
        self.moves = 0  # between the host and a GPU

    def device_of(self, tensor):
        return self.labels.get(tensor.untyped_storage(), tensor.device)

    def label(self, found, device):
        for tensor in tree_leaves(found):
            if isinstance(tensor, Tensor) and device.type == "cuda":
                self.labels[tensor.untyped_storage()] = device
        return found

    def __torch_function__(self, function, _types, args=(), kwargs=None):
        name, kwargs = getattr(function, "__name__", ""), dict(kwargs or {})
        if name == "__get__":
            return self._attribute(function, args[0])
        if name in ("to", "cpu", "cuda", "type_as"):
            return self._moved(name, args[0], args[1:], kwargs)
        if name == "device" and type(args[0]) is int:
            return _as_gpu(args[0])
        if name == "_parse_to":
            return function(*args, **kwargs)
        if name in ("numpy", "__array__") and self.device_of(args[0]) != CPU:
            raise TypeError(f"can't convert {self.device_of(args[0])} device type tensor to numpy")
        if name == FLASH:
            return self.label(FLASH_FOR_CPU(*args, **kwargs), self._common_device(name, args, kwargs))
        if name in FETCHES or (name in ("__getitem__", "__setitem__") and self._is_on_the_host(args[1])):
            self.moves += self.device_of(args[0]) != CPU
        self.moves += name in ("tensor", "as_tensor") and _as_gpu(kwargs.get("device")) is not None
        if name == "histc":  # only CUDA's counts integers
            return self.label(function(args[0].float(), *args[1:], **kwargs).int(), self.device_of(args[0]))
        if name == "grad":
            return tuple(map(self.label, function(*args, **kwargs), map(self.device_of, args[1])))
        if name.startswith(("_foreach", "_fused")):  # torch sorts their lists by device, below this layer
            found = function(*args, **kwargs)
            return found and tuple(map(self.label, found, map(self.device_of, args[0])))
        if kwargs.get("device") is not None:
            gpu = _as_gpu(kwargs["device"])
            found = function(*args, **kwargs | ({"device": CPU} if gpu else {}))
            return self.label(found.clone() if gpu and any(found is each for each in args) else found, gpu or CPU)
        device = self._common_device(name, args, kwargs)
        found = function(*args, **kwargs)
        return found if name in ACROSS else self.label(found, device)

    def _is_on_the_host(self, index):
        parts = index if isinstance(index, tuple) else [index]
        return any(isinstance(each, list) or (torch.is_tensor(each) and self.device_of(each) == CPU) for each in parts)

    def _common_device(self, name, args, kwargs):
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, Tensor)]
        if name in LIKE_THE_FIRST or name in ACROSS:
            tensors = tensors[:1]
        elif name in (
            "__getitem__",
            "__setitem__",
        ):  # indices may be on the CPU, and a slice takes a copy from anywhere
            indices = [
                each for each in tree_leaves(args[1]) if isinstance(each, Tensor | int) and torch.is_tensor(each)
            ]
            values = [each for each in args[2:] if isinstance(each, Tensor) and indices]
            tensors = [args[0], *values, *(each for each in indices if self.device_of(each) != CPU)]
        devices = {self.device_of(each) for each in tensors if each.ndim or self.device_of(each) != CPU}
        if len(devices) > 1:
            raise RuntimeError(f"Expected all tensors to be on the same device in {name}, but found {devices}")
        return next(iter(devices), CPU)

    def _attribute(self, getter, tensor):
        name, device = getter.__self__.__name__, self.device_of(tensor)
        if name in ("device", "is_cuda", "is_cpu"):
            return {"device": device, "is_cuda": device.type == "cuda", "is_cpu": device == CPU}[name]
        return self.label(getter(tensor), device) if name == "grad" else getter(tensor)

    def _moved(self, name, tensor, args, kwargs):
        here, other = self.device_of(tensor), next((each for each in args if isinstance(each, Tensor)), None)
        given = [*args, *(kwargs.get(key) for key in ("device", "dtype"))]
        places = [each for each in given if isinstance(each, str | torch.device) or type(each) is int]
        there = {"cpu": CPU, "cuda": _as_gpu(0)}.get(name, here) if other is None else self.device_of(other)
        there = _as_gpu(places[0]) or torch.device(places[0]) if places else there
        dtype = next(
            (each for each in given if isinstance(each, torch.dtype)), (tensor if other is None else other).dtype
        )
        copy = kwargs.get("copy", False) or there != here
        self.moves += (here == CPU) != (there == CPU)
        return self.label(tensor.to(CPU if there.type == "cuda" else there, dtype, copy=copy), there)


@contextmanager
def fake_gpus(count=2, memory=2**31):
    """Each has that many bytes."""
    answers = {"is_available": True, "device_count": count, "current_device": 0, "mem_get_info": (memory, memory)}
    answers |= {"get_device_properties": SimpleNamespace(total_memory=memory, major=9, minor=0, **SLOW_MEMORY)}
    answers |= dict.fromkeys(["memory_reserved", "memory_allocated", "is_current_stream_capturing"], 0)
    answers |= dict.fromkeys(["_lazy_init", "empty_cache", "set_device", "synchronize"])
    with pytest.MonkeyPatch.context() as patch, Labelled() as gpus:
        for name, answer in answers.items():
            patch.setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer)
        patch.setattr(torch.accelerator, "current_accelerator", lambda *_, **__: torch.device("cuda"))
        for name, answer in (("is_available", True), ("device_count", count), ("get_memory_info", (memory, memory))):
            patch.setattr(torch.accelerator, name, lambda *_, answer=answer: answer)
        patch.setattr(torch.accelerator, "current_stream", lambda: SimpleNamespace(is_capturing=lambda: False))
        patch.setenv("HF_DEACTIVATE_ASYNC_LOAD", "1")  # other threads would not be in the mode
        yield gpus
