"""Waiting for the program to import a library."""

from __future__ import annotations

import sys
from typing import Any, Callable


class AfterImport:
    """An import hook that calls back once a module has loaded, and never loads it itself."""

    def __init__(self, name: str, callback: Callable[[Any], object]) -> None:
        self._name, self._callback = name, callback
        self._loader: Any = None
        self._searching = False

    def install(self) -> None:
        if sys.modules.get(self._name):
            self._callback(sys.modules[self._name])
        else:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name != self._name or self._searching:
            return None
        self._searching = True
        try:
            finders = (finder for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next(filter(None, (f.find_spec(name, path, target) for f in finders)), None)
        finally:
            self._searching = False
        if spec and hasattr(spec.loader, "exec_module"):
            self._loader, spec.loader = spec.loader, self  # type: ignore[assignment]
        return spec

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._name = ""
        self._callback(module)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)
