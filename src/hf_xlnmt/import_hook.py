"""Deferring a callback until a library is imported, so that programs that never use the library start quickly."""

import sys
import threading
from collections.abc import Callable
from functools import partial
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any


def call_after_import(library: str, package: str, callback: Callable[[], Any]) -> None:
    """Call `callback` once `library` is imported, or immediately if it already is.

    Args:
        library: The name of the module to wait for.
        package: The callback is also deferred while any submodule of this package is partially imported.
        callback: The function to call, at most once.
    """
    if sys.modules.get(library):
        callback()
    else:
        sys.meta_path.insert(0, _ImportWatcher(library, package, callback))


class _ImportWatcher(threading.local):
    """A meta path finder that delegates to the other finders, and wraps their loaders to see a module finish."""

    def __init__(self, library: str, package: str, callback: Callable[[], Any]) -> None:
        self.library = library
        self.package = package
        self.callback = callback
        self.active_import_count = 0
        self.is_delegating = False

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        is_watched = name == self.library or name.startswith(f"{self.package}.")
        if self.is_delegating or not is_watched:
            return None
        self.is_delegating = True
        try:
            spec = find_spec(name)
        finally:
            self.is_delegating = False
        if spec and spec.loader:
            spec.loader.exec_module = partial(self._execute_module, spec.loader.exec_module)  # type: ignore[method-assign]
        return spec

    def _execute_module(self, exec_module: Callable[[ModuleType], None], module: ModuleType) -> None:
        self.active_import_count += 1
        try:
            exec_module(module)
        finally:
            self.active_import_count -= 1
        if not self.active_import_count and sys.modules.get(self.library) and self in sys.meta_path:
            sys.meta_path.remove(self)
            self.callback()
