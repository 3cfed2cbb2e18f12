"""Device selection, and the process-wide torch settings for training."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
import torch

from hf_xlnmt.process import count_usable_cores, keep_freed_memory

# Larger caches of oneDNN's compiled kernels cost hundreds of megabytes, and are no faster.
_KERNEL_CACHE_CAPACITIES = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "512", "LRU_CACHE_CAPACITY": "64"}


def get_default_device() -> str:
    """Return the first available of "cuda", "mps" and "cpu"."""
    if torch.cuda.is_available():
        return "cuda"
    if torch.backends.mps.is_available():
        return "mps"
    return "cpu"


def choose_device(name: str) -> torch.device:
    """Return the device for a name such as "cuda:1", or raise a `ValueError` if it cannot hold and return a tensor."""
    try:
        test_tensor = torch.zeros(1, device=name)
        test_tensor.item()
        return test_tensor.device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0][:200]
        raise ValueError(f"--device {name} cannot be used ({reason}). Try cpu.") from error


def has_bf16(device: str) -> bool:
    """Return whether a device type supports bf16 natively.

    Emulated bf16 is several times slower than fp32, and the CPU's LSTM kernel rejects it.
    """
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    is_limited_to_avx2 = "AVX2" in os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper()
    if device != "cpu" or is_limited_to_avx2:
        return False
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


@contextmanager
def configure_for_training(thread_count: int | None) -> Iterator[None]:
    """Apply process-wide settings for fast training. On exit, reset the thread count and the handling of denormals.

    Args:
        thread_count: The number of torch threads, or None for the default.
    """
    previous_thread_count = torch.get_num_threads()
    if thread_count is None and _is_thread_count_set_by_accelerate():
        thread_count = _count_cores_per_process()
    if thread_count:
        torch.set_num_threads(thread_count)
    torch.set_flush_denormal(True)  # a converged model has denormal probabilities, which slow matrix products
    for variable, capacity in _KERNEL_CACHE_CAPACITIES.items():
        os.environ.setdefault(variable, capacity)
    keep_freed_memory()
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(previous_thread_count)


def _is_thread_count_set_by_accelerate() -> bool:
    """By default, `accelerate launch` limits each process to one thread."""
    return "ACCELERATE_MIXED_PRECISION" in os.environ and os.environ.get("OMP_NUM_THREADS") == "1"


def _count_cores_per_process() -> int:
    usable_core_count = count_usable_cores()
    physical_core_count = psutil.cpu_count(logical=False) or usable_core_count
    process_count = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return min(physical_core_count, usable_core_count) // process_count
