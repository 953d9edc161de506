"""Choosing a device and a precision that the model fits in."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
import torch

from foundation.errors import UserError

GB = 1e9
HEADROOM = 1.15
REMEDY = "Free some memory, use a machine with a larger GPU, or choose a smaller model."


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def free_memory(device: torch.device) -> int:
    if device.type == "cuda":
        reusable = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + reusable
    free = psutil.virtual_memory().available
    container_limit = Path("/sys/fs/cgroup/memory.max")
    if container_limit.exists() and (limit := container_limit.read_text().strip()).isdigit():
        return min(free, int(limit) - psutil.Process().memory_info().rss)
    return free


def pick_precision(base: str, parameters: int, device: torch.device, training: bool) -> torch.dtype:
    if device.type != "cuda":
        candidates = [torch.float32, torch.bfloat16]
    elif torch.cuda.is_bf16_supported(including_emulation=False):
        candidates = [torch.bfloat16]
    else:
        # Gradients underflow in float16.
        candidates = [torch.float32 if training else torch.float16]
    free = free_memory(device)
    for precision in candidates:
        needed = parameters * precision.itemsize * HEADROOM
        if needed <= free:
            return precision
    raise UserError(
        f"{base} needs about {needed / GB:.1f} GB of memory, and the {device.type.upper()} "
        f"has {free / GB:.1f} GB free. {REMEDY}"
    )


@contextmanager
def explaining_memory(base: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        # Only CUDA has an exception class for this.
        reported = any(words in str(error) for words in ("out of memory", "can't allocate memory"))
        if reported or isinstance(error, torch.OutOfMemoryError | MemoryError):
            raise UserError(f"{base} ran out of memory. {REMEDY}") from error
        raise
