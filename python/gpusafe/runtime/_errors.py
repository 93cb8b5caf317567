"""The exceptions of the runtime."""

from .._diagnostics import Error, InputError


class ArgumentError(InputError, TypeError):
    """An argument, `grid`, `block`, `stream` or `shared_bytes` does not match the kernel."""


class DriverError(Error, RuntimeError):
    """A call of the CUDA driver failed. `status` is the name of its CUresult, or empty."""

    def __init__(self, message: str, status: str = "") -> None:
        super().__init__(message)
        self.status = status


class NoDeviceError(DriverError):
    """The machine has no CUDA driver, no GPU or no `cuda-bindings`."""


class RejectedValueError(Exception):
    """Completes "argument 0 (x) ...". The launcher raises it again as an `ArgumentError`."""
