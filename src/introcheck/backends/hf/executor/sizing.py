"""How large a batch suits a model on its device."""

import math

import torch

from introcheck.backends.hf.anatomy import Anatomy
from .plan import Limits
from .shared_prefix import fused_kernel

BATCH, REPLIES = 8192, 1024  # at which an accelerator is busy enough
USUAL_CONTEXT, LEAST_CONTEXT, MOST_CONTEXT = 2**17, 2**13, 2**20
SHARE_OF_FREE = 0.5
ACTIVATIONS = 8  # of one block, in widths for each token
# The host takes as long to start a block as an accelerator takes for this many products with a weight.
PRODUCTS_A_BLOCK, LEAST_OVERHEAD = 1.1e11, 128


def limits_for(anatomy: Anatomy, device: torch.device) -> Limits:
    """An accelerator is idle in small passes, so it shares less eagerly and batches more."""
    copy_free = bool(fused_kernel(device, anatomy.model.dtype)) and _has_no_windows(anatomy)
    if device.type == "cpu":
        return Limits(copy_free=copy_free)
    overhead = PRODUCTS_A_BLOCK * len(anatomy.blocks) / anatomy.block_weights
    context = _context(anatomy, device)
    return Limits(round(min(max(overhead, LEAST_OVERHEAD), BATCH / 4)), BATCH, context, context, REPLIES, copy_free)


def cached_numbers(anatomy: Anatomy) -> float:
    """The keys and values of one token."""
    config = anatomy.model.config.get_text_config()
    heads = getattr(config, "num_attention_heads", 1)
    shared = (getattr(config, "num_key_value_heads", None) or heads) / heads
    return float(2 * len(anatomy.blocks) * anatomy.shape.width * shared)


def _context(anatomy: Anatomy, device: torch.device) -> int:
    """A power of two, so that a little more or less free memory gives the same batches. Ranks must all agree."""
    if device.type != "cuda" or anatomy.ranks > 1:
        return USUAL_CONTEXT
    unused = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    free = torch.cuda.mem_get_info(device)[0] + unused
    size = (cached_numbers(anatomy) + ACTIVATIONS * anatomy.shape.width) * anatomy.model.dtype.itemsize
    return int(2 ** math.floor(math.log2(min(max(SHARE_OF_FREE * free / size, LEAST_CONTEXT), MOST_CONTEXT))))


def _has_no_windows(anatomy: Anatomy) -> bool:
    """Each row has its own copy of a window, or of a recurrent state."""
    config = anatomy.model.config.get_text_config()
    kinds = set(getattr(config, "layer_types", None) or ["full_attention"])
    return kinds == {"full_attention"} and not getattr(config, "sliding_window", None)
