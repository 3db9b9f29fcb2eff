"""Import scikit-learn without the two libraries that take most of its time to load.

The programs that stand in for LIBSVM's use neither, and scripts run them over and over.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any


class Deferred(ModuleType):
    """Holds a module's place, and imports it when something first asks for one of its names."""

    def __getattr__(self, name: str) -> Any:
        if name == "__file__":  # `inspect` asks every module for it.
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


def import_scikit_learn() -> None:
    if "pandas" in sys.modules or "sklearn" in sys.modules:
        return
    sys.modules.setdefault("scipy.stats", Deferred("scipy.stats"))
    # scikit-learn looks for pandas as it loads, and does without.
    sys.modules["pandas"] = None  # type: ignore[assignment]
    try:
        import_module("sklearn")
    finally:
        del sys.modules["pandas"]
