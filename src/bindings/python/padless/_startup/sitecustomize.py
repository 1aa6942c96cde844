"""Python runs this as it starts, under `python -m padless run`.

It waits until the program imports an engine, since a program may set variables for it first.
"""

# The program may start Pythons that are older than the package needs.
from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

_ENABLERS = {"onnxruntime": "padless.onnxruntime", "ai_edge_litert.interpreter": "padless.litert"}


def _enable(engine: str) -> None:
    try:
        import_module(_ENABLERS[engine]).enable()
    except Exception as error:  # The program must run in any case.
        import logging

        logging.getLogger("padless").warning("%s runs without padless: %s", sys.executable, error)


class _ImportWatcher:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name in _ENABLERS else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_enable(module: ModuleType) -> None:
            execute(module)
            _enable(name)

        spec.loader.exec_module = execute_and_enable  # type: ignore[method-assign]
        return spec


def _run_the_module_that_this_one_hides() -> None:
    sys.path.remove(os.path.dirname(__file__))
    if PathFinder.find_spec(__name__) is not None:
        del sys.modules[__name__]
        __import__(__name__)


sys.meta_path.insert(0, _ImportWatcher)
_run_the_module_that_this_one_hides()
