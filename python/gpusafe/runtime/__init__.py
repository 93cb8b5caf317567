"""Launches compiled kernels on an NVIDIA GPU.

    module = gpusafe.runtime.load(directory)
    module["softmax"](x, out, grid=row_count)

This package imports only the standard library and, at the first use of a GPU, NVIDIA's
`cuda-bindings`. It needs no LLVM, no extension module of GpuSafe and no NumPy.
"""

from ._arrays import DeviceArray
from ._driver import Context, Function, Library, call_driver, load_bindings
from ._errors import ArgumentError, DriverError, NoDeviceError
from ._kernel import Kernel, LaunchPlan
from ._module import Module, load

__all__ = [
    "ArgumentError",
    "Context",
    "DeviceArray",
    "DriverError",
    "Function",
    "Kernel",
    "LaunchPlan",
    "Library",
    "Module",
    "NoDeviceError",
    "call_driver",
    "load",
    "load_bindings",
]
