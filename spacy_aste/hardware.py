"""What the machine offers, and keeping within it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch


def usable_threads(limit: int | None) -> int:
    """`limit`, or torch's count, which follows OMP_NUM_THREADS, within the allowed cores."""
    if limit is not None:
        return limit
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return allowed or 1 if "OMP_NUM_THREADS" not in os.environ else torch.get_num_threads()


@contextmanager
def torch_threads(limit: int | None) -> Iterator[None]:
    before = torch.get_num_threads()
    if limit is None or limit == before:
        yield
        return
    torch.set_num_threads(limit)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def has_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 is native here. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    found = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(found.get("avx512_bf16") or found.get("amx_bf16"))
