"""What the machine offers, and keeping within it.

torch is imported late, as the process that starts workers needs only `cores`.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import parent_process
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usable_threads(limit: int | None) -> int:
    """`limit`, or else the cores that this process may use, or fewer if OMP_NUM_THREADS says so."""
    import torch

    if limit is not None:
        return limit
    if parent_process():  # one of several workers, which share the cores
        return 1
    return torch.get_num_threads() if "OMP_NUM_THREADS" in os.environ else cores()


@contextmanager
def torch_threads(limit: int | None) -> Iterator[None]:
    import torch

    before = torch.get_num_threads()
    if limit is None or limit == before:
        yield
        return
    torch.set_num_threads(limit)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def has_bfloat16(device: "torch.device") -> bool:
    """Whether bfloat16 is native here. Emulated, it is slower than float32."""
    import torch

    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    found = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(found.get("avx512_bf16") or found.get("amx_bf16"))
