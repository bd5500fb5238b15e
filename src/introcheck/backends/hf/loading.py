"""Models from a hub name, a folder or memory. No remote code is run and no pickle is read."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import nn
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.utils import cached_file, find_adapter_config_file, logging

from introcheck.core.errors import InputError, first_line, unknown
from introcheck.core.options import Location
from introcheck.core.subjects import DrySubject
from .adapters import sharing_weights, with_adapter
from .anatomy import dissect
from .chat import Chat
from .dry_run import DryModelSubject
from .subject import ModelSubject

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


def load_model(
    model: Location | nn.Module,
    tokenizer: Any = None,
    adapter: Location | None = None,
    device: str | None = None,
    dtype: str | torch.dtype | None = None,
    plain: bool = False,
) -> ModelSubject:
    if isinstance(model, str | os.PathLike):
        name, adapter = base_and_adapter(os.fspath(model), adapter)
        where = _device(device)
        precision = _dtype(dtype, where)
        with explained(f"the model {name!r}"):
            tokenizer = tokenizer or _tokenizer(name)
            network = _weights(name, where, precision)
            revision = None if os.path.isdir(name) else Path(cached_file(name, "config.json")).parent.name
    elif isinstance(model, nn.Module) and hasattr(model, "config"):
        if tokenizer is None:
            raise InputError("A model in memory needs its tokenizer: ic.load(model, tokenizer=tokenizer).")
        if device or dtype:
            raise InputError("A model in memory is used as it is. Move or cast it before passing it in.")
        name = getattr(model.config, "name_or_path", "") or type(model).__name__
        network, revision = sharing_weights(model) if adapter else model, None
    else:
        raise InputError(f"Give a hub name, a folder or a transformers model, not a {type(model).__name__}.")
    label = os.fspath(adapter) if adapter else None
    if label:
        network = with_adapter(network, label)
    elif getattr(network, "peft_config", None):
        label = "in memory"
    return ModelSubject(network, tokenizer, name, {"revision": revision, "adapter": label}, plain)


def load_dry(model: Location, device: str | None = None, dtype: str | None = None) -> DrySubject:
    """What a dry run needs: the tokenizer and the architecture, without the weights."""
    name, _ = base_and_adapter(os.fspath(model), None)
    where = _device(device)
    precision = _dtype(dtype, where)
    with explained(f"the model {name!r}"):
        tokenizer = _tokenizer(name)
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        with torch.device("meta"):
            network = AutoModelForCausalLM.from_config(
                config, trust_remote_code=False, dtype=config.dtype if precision == "auto" else precision
            )
    runs_on = torch.device(_device(None) if where == "auto" else where)
    return DryModelSubject(dissect(network, tokenizer.eos_token_id), Chat(tokenizer), name, runs_on)


@contextmanager
def explained(what: str) -> Iterator[None]:
    """Keep the loaders quiet, and turn whatever they raise into one line."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(_no_bar) if bars else None
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the hub, the tokenizer and safetensors each have their own kinds
        raise InputError(f"Cannot load {what}: {_diagnosis(error)}") from error
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.set_tqdm_hook(hook)


def _no_bar(factory: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return factory(*args, **kwargs | {"disable": True})


def _diagnosis(error: Exception) -> str:
    if "trust_remote_code" in str(error):
        return "it needs remote code, which is never run. If you trust it, load it yourself for ic.load."
    if "model.safetensors" in str(error):
        return "it has no safetensors weights, and pickles are never read. Save it with save_pretrained."
    return f"{first_line(error)}. Check the name or folder, the connection, and for a gated model HF_TOKEN."


def base_and_adapter(name: str, adapter: Location | None) -> tuple[str, Location | None]:
    """An adapter given as the model stands for its base with that adapter."""
    name = os.path.expanduser(name)
    if not os.path.isdir(name) and (os.path.exists(name) or name.startswith((".", "/")) or not name):
        raise InputError(f"There is no model folder {name!r}. Give a folder or a hub name.")
    with explained(f"the model {name!r}"):
        found = find_adapter_config_file(name)
        if found is None:
            return name, adapter
        base = json.loads(Path(found).read_text(encoding="utf-8")).get("base_model_name_or_path")
    if adapter or not base or base == name:
        raise InputError(f"{name!r} is an adapter. Give its base as the model, and this as the adapter.")
    return base_and_adapter(base, name)


def _device(device: str | None) -> str:
    if device is None:
        return "cuda" if torch.cuda.is_available() else "cpu"
    if device != "auto":
        try:
            torch.zeros(1, device=device).item()
        except (RuntimeError, AssertionError, ImportError) as error:
            raise InputError(f"The device {device!r} is not available here. Try cpu or auto.") from error
    return device


def _dtype(dtype: str | torch.dtype | None, device: str) -> Any:
    if dtype is None:
        on_cpu = device == "cpu" or (device == "auto" and not torch.cuda.is_available())
        return torch.float32 if on_cpu else "auto"
    name = str(dtype).removeprefix("torch.")
    if name not in DTYPES:
        raise unknown("dtype", name, DTYPES)
    return DTYPES[name]


def _tokenizer(name: str) -> Any:
    AutoConfig.from_pretrained(name, trust_remote_code=False)  # fails with the clearer message
    tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise InputError(f"{name!r} holds no tokenizer. Save one there with tokenizer.save_pretrained.")
    return tokenizer


def _weights(name: str, device: str, dtype: Any) -> Any:
    network, report = AutoModelForCausalLM.from_pretrained(
        name,
        trust_remote_code=False,
        use_safetensors=True,
        dtype=dtype,
        device_map=None if device == "cpu" else device,
        output_loading_info=True,
    )
    if report["missing_keys"]:  # they would be filled with random numbers
        raise InputError(
            f"{name!r} lacks weights of a causal language model, such as {min(report['missing_keys'])}. "
            "Give a whole checkpoint of a model that generates text."
        )
    return network
