"""This process's core count, and the settings of its memory allocator and garbage collector."""

import ctypes
import gc
import os
import sys

# Parameters of `mallopt`, from malloc.h
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_M_ARENA_MAX = -8

_MMAP_THRESHOLD_BYTES = 32 << 20
_TRIM_THRESHOLD_BYTES = 256 << 20
_GC_ALLOCATION_THRESHOLD = 200_000

_LIBC = ctypes.CDLL(None) if sys.platform == "linux" else None
_GLIBC = _LIBC if hasattr(_LIBC, "gnu_get_libc_version") else None


def count_usable_cores() -> int:
    """Return the number of logical cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def get_default_thread_count() -> int:
    """Return `OMP_NUM_THREADS` if it is set, and otherwise the number of usable cores."""
    requested_count = os.environ.get("OMP_NUM_THREADS", "")
    return int(requested_count) if requested_count.isdecimal() else count_usable_cores()


def keep_freed_memory() -> None:
    """Make glibc reuse large freed blocks. By default it unmaps them, and every step then incurs page faults."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, _MMAP_THRESHOLD_BYTES)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, _TRIM_THRESHOLD_BYTES)
        _GLIBC.mallopt(_M_ARENA_MAX, 1)  # otherwise each thread's arena would retain freed blocks separately


def release_freed_memory() -> None:
    """Return freed pages to the system, between phases whose allocations have different sizes."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def reduce_garbage_collection() -> None:
    """Collect less often, since every full collection traverses the million small objects of a phrase table.

    It affects the whole process, so only the command line calls it.
    """
    gc.set_threshold(_GC_ALLOCATION_THRESHOLD)
