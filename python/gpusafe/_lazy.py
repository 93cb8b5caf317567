"""Imports each submodule on first access, so that `import gpusafe` is sufficient and fast."""

import importlib
import importlib.util
from collections.abc import Callable
from types import ModuleType


def create_submodule_getter(package: str) -> Callable[[str], ModuleType]:
    """Returns the `__getattr__` of `package`."""

    def get_submodule(name: str) -> ModuleType:
        if name.startswith("_") or not importlib.util.find_spec(f"{package}.{name}"):
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return importlib.import_module(f"{package}.{name}")

    return get_submodule
