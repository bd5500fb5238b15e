"""Why a model did not load, in one line. The loaders wrap each cause in an error of their own."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from huggingface_hub import errors as hub
from transformers.utils import logging

from introcheck.core.errors import InputError, first_line
from .memory import is_out_of_memory

NO_CONVERSION = "DISABLE_SAFETENSORS_CONVERSION"  # or transformers asks the hub to convert pickles, by a pull request
MORE_MEMORY = "Use --dtype bfloat16, --device auto, or a smaller model."


@contextmanager
def explained(what: str) -> Iterator[None]:
    """Keep the loaders quiet and to reading, and turn whatever they raise into one line."""
    with ExitStack() as undo:
        undo.callback(logging.set_verbosity, logging.get_verbosity())
        logging.set_verbosity_error()
        if logging.is_progress_bar_enabled():
            undo.callback(logging.set_tqdm_hook, logging.set_tqdm_hook(_no_bar))
        if NO_CONVERSION not in os.environ:
            os.environ[NO_CONVERSION] = "1"
            undo.callback(os.environ.pop, NO_CONVERSION, None)
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # the hub, the tokenizer and safetensors each have their own kinds
            unknown = f"{first_line(error)}. Check that its files are whole, and that transformers is new enough."
            raise InputError(f"Cannot load {what}: {known_cause(error) or unknown}") from error


def _no_bar(factory: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return factory(*args, **kwargs | {"disable": True})


def known_cause(error: BaseException) -> str | None:
    """The deepest that is known: the hub reports a refusal as a lost connection, and that as a missing file."""
    earlier = error.__cause__ or error.__context__
    return (earlier and known_cause(earlier)) or _cause(error)


def _cause(error: BaseException) -> str | None:
    said, status = str(error), error.response.status_code if isinstance(error, hub.HfHubHTTPError) else 0
    if isinstance(error, hub.GatedRepoError):
        return "it is gated. Accept its terms on its page at the hub, then set HF_TOKEN or run hf auth login."
    if isinstance(error, hub.RevisionNotFoundError):
        return "it has no such revision. Give a branch, tag or commit from its page at the hub."
    if isinstance(error, hub.RepositoryNotFoundError | hub.HFValidationError):
        return "there is no such folder, and no such name on the hub. Check the spelling. A private one needs HF_TOKEN."
    if status in (401, 403):
        return f"the hub refused access ({status}). Put a token that may read it in HF_TOKEN."
    if status == 429 or status >= 500:
        return f"the hub answered {status}. Wait, and try again."
    if isinstance(error, hub.LocalEntryNotFoundError | hub.OfflineModeIsEnabled | ConnectionError):
        return "it is not downloaded, and the hub cannot be reached. Check the network and HF_HUB_OFFLINE."
    if isinstance(error, MemoryError) or "allocate memory" in said or is_out_of_memory(error):
        return f"there is too little memory. {MORE_MEMORY}"
    if getattr(error, "errno", None) == errno.ENOSPC:
        return "the disk is full. Make room, or set HF_HOME to a larger disk."
    if isinstance(error, ImportError):
        named = re.search(r"pip install (?:-\S+ )*['\"]?([\w-]+)", said)
        package = named[1] if named else (error.name or "").partition(".")[0]
        return f"it needs the package {package}. Install that with pip." if package else f"{first_line(error)}."
    if "trust_remote_code" in said:
        return "it needs remote code, which is never run. If you trust it, load it yourself for ic.load."
    if "file named model.safetensors" in said:
        return (
            "it has no safetensors weights, and pickles are never read. "
            "If you trust it, load it with transformers, save it with save_pretrained, and give that folder."
        )
    return None
