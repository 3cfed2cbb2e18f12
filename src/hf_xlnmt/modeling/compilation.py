"""Kernels: loops over numpy arrays, which Numba compiles on first use and caches on disk.

Without Numba they run as plain Python, with the same results. So they do in remote code, where each revision of each
model would be compiled again.

A kernel follows these rules:
- It allocates and returns no arrays, but fills those of its caller. Returning one would turn a `KeyboardInterrupt` into
  a `SystemError`, and without allocations there are no reference counts.
- It calls only its own module's helpers, and takes another module's constants as arguments, because only a change to
  its own file invalidates its cached code.
- It assigns no slices, which take seconds to compile.
"""

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., object])

_OPTIONS: dict[str, Any] = {
    "boundscheck": True,  # `generate` takes its options from a caller's `input_ids`
    "error_model": "numpy",  # no checks for division by zero
    "nogil": True,
    "_nrt": False,  # no reference counting
}

try:
    if __package__ != "hf_xlnmt.modeling":
        raise ImportError("Remote code is not compiled.")
    import numba.extending
except ImportError:
    numba = None  # type: ignore[assignment]


def compile_kernel(function: Function) -> Function:
    """Decorate a kernel that Python calls."""
    if numba is None:
        return function
    try:
        return numba.njit(function, cache=True, **_OPTIONS)  # type: ignore[return-value]
    except RuntimeError:  # no cache directory is writable
        return numba.njit(function, **_OPTIONS)  # type: ignore[return-value]


def share_with_kernels(function: Function) -> Function:
    """Decorate a helper that kernels call. To Python it remains a plain function."""
    return function if numba is None else numba.extending.register_jitable(**_OPTIONS)(function)
