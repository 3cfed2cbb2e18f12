"""Computing a value on the main process and broadcasting it to the others."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

from torch import distributed

Value = TypeVar("Value")

_BROADCAST_TIMEOUT = timedelta(days=7)  # encoding a corpus can exceed the default group's 30 minutes


def compute_on_main_process(compute: Callable[[], Value]) -> Value:
    """Call `compute` on rank 0 and return its result on every rank. The result must be picklable."""
    if not distributed.is_initialized():
        return compute()
    process_group = distributed.new_group(backend="gloo", timeout=_BROADCAST_TIMEOUT)
    buffer: list[Any] = [compute() if distributed.get_rank() == 0 else None]
    distributed.broadcast_object_list(buffer, src=0, group=process_group)
    return buffer[0]
