"""Safe GPU code from MLIR: compile, optimize, check, interpret and launch kernels.

`gpusafe.ir`, `gpusafe.passmanager` and `gpusafe.dialects` are upstream's MLIR bindings.
"""

from typing import TYPE_CHECKING

from ._diagnostics import (
    Diagnostic,
    Error,
    FatalError,
    Finding,
    InputError,
    KernelError,
    KernelWarning,
    Location,
    Note,
)
from ._jobs import Source, check, compile, optimize, run
from ._lazy import create_submodule_getter
from ._loader import load
from ._tensor_map import TensorMap

if TYPE_CHECKING:
    from . import dialects as dialects
    from . import ir as ir
    from . import passmanager as passmanager
    from . import runtime as runtime
    from . import triton as triton
else:
    __getattr__ = create_submodule_getter(__name__)

__version__ = "0.1.0"
__all__ = [
    "Diagnostic",
    "Error",
    "FatalError",
    "Finding",
    "InputError",
    "KernelError",
    "KernelWarning",
    "Location",
    "Note",
    "Source",
    "TensorMap",
    "check",
    "compile",
    "load",
    "optimize",
    "run",
]
