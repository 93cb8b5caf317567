"""Contexts, loaded code and streams of the CUDA driver, through NVIDIA's `cuda-bindings`."""

import ctypes
import functools
import importlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ._errors import DriverError, NoDeviceError

# CU_STREAM_LEGACY. The handle 0 denotes it too, unless an environment variable says otherwise.
LEGACY_STREAM = 1
_ERROR_LOG_BYTES = 8192
_NO_DEVICE_STATUSES = ("CUDA_ERROR_NO_DEVICE", "CUDA_ERROR_STUB_LIBRARY")
_HINTS = {
    "CUDA_ERROR_NOT_INITIALIZED": "a process that is forked after CUDA was initialized cannot "
    'use CUDA; start it with the "spawn" method',
    "CUDA_ERROR_UNSUPPORTED_PTX_VERSION": "the PTX is newer than the driver; compile with "
    'emit="bin" or with a lower ptx_version',
    "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES": "`block` has too many threads for the registers that "
    "the kernel uses; declare its block size",
}


def create_driver_error(action: str, status: Any, details: str = "") -> DriverError:
    """Returns the exception for `action`, which returned the CUresult `status`."""
    parts = [f"{action} failed with {status.name}", details, _HINTS.get(status.name)]
    return DriverError(": ".join(filter(None, parts)), status.name)


@functools.cache
def load_bindings() -> Any:
    """Returns the module `cuda.bindings.driver`, initialized. Raises NoDeviceError."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise NoDeviceError("no CUDA driver (libcuda.so.1) is installed") from None
    try:
        bindings = importlib.import_module("cuda.bindings.driver")
    except ImportError as error:
        raise NoDeviceError(
            f"launching needs the package cuda-bindings, which gpusafe[nvidia] installs ({error})"
        ) from error
    try:
        (status,) = bindings.cuInit(0)
    except RuntimeError as error:
        raise NoDeviceError(f"cuda-bindings cannot use the CUDA driver: {error}") from error
    if status.name in _NO_DEVICE_STATUSES:
        raise NoDeviceError("the CUDA driver finds no GPU", status.name)
    if status:
        raise create_driver_error("cuInit", status)
    return bindings


def call_driver(function_name: str, *arguments: object) -> Any:
    """Calls a function of the driver API. Returns its first output, if any, or raises."""
    status, *outputs = getattr(load_bindings(), function_name)(*arguments)
    if status:
        raise create_driver_error(function_name, status)
    return outputs[0] if outputs else None


def get_current_device() -> int:
    """Returns the ordinal of the current context's device, or 0 if the thread has no context."""
    status, device = load_bindings().cuCtxGetDevice()
    return 0 if status else int(device)


def get_device_target(device: int) -> str:
    """Returns the chip of `device`, such as "sm_90"."""
    attributes = load_bindings().CUdevice_attribute
    major, minor = (
        call_driver("cuDeviceGetAttribute", attribute, device)
        for attribute in (
            attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
            attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
        )
    )
    return f"sm_{major}{minor}"


def find_pointer_device(address: int) -> int | None:
    """Returns the ordinal of the device that owns `address`, or None for ordinary host memory."""
    bindings = load_bindings()
    attribute = bindings.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
    status, device = bindings.cuPointerGetAttribute(attribute, address)
    if status.name == "CUDA_ERROR_INVALID_VALUE":
        return None
    if status:
        raise create_driver_error("cuPointerGetAttribute", status)
    return int(device)


class Function:
    """An entry of a `Library`. Its context must be current when it is used."""

    def __init__(self, name: str, handle: Any) -> None:
        self.name = name
        self.handle = handle
        # A lower bound of the dynamic workgroup memory that the driver allows for a launch.
        self.reserved_shared_bytes = 0

    def reserve_shared_memory(self, shared_bytes: int) -> bool:
        """Allows launches with `shared_bytes`. Returns False if the device has too little.

        By default the driver limits a block to 48 KiB, including its static workgroup memory.
        """
        bindings = load_bindings()
        attribute = bindings.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        limit = call_driver("cuFuncGetAttribute", attribute, self.handle)
        if shared_bytes > limit:
            # The device's maximum is the same for every thread, so none lowers another's limit.
            limit = self.get_max_shared_bytes()
            if shared_bytes > limit:
                return False
            call_driver("cuFuncSetAttribute", self.handle, attribute, limit)
        self.reserved_shared_bytes = limit
        return True

    def get_max_shared_bytes(self) -> int:
        """Returns the most dynamic workgroup memory that the device can give this entry."""
        bindings = load_bindings()
        total = bindings.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
        static = bindings.CUfunction_attribute.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES
        total_bytes: int = call_driver("cuDeviceGetAttribute", total, get_current_device())
        static_bytes: int = call_driver("cuFuncGetAttribute", static, self.handle)
        return total_bytes - static_bytes

    def launch(
        self,
        grid: Sequence[int],
        block: Sequence[int],
        parameters: Sequence[bytes],
        shared_bytes: int = 0,
        stream: int = LEGACY_STREAM,
    ) -> None:
        """Launches with the bytes of each PTX parameter, and checks nothing about them."""
        if shared_bytes > self.reserved_shared_bytes:
            self.reserve_shared_memory(shared_bytes)
        pointers = (ctypes.c_char_p * len(parameters))(*parameters)
        address = ctypes.addressof(pointers)
        call_driver("cuLaunchKernel", self.handle, *grid, *block, shared_bytes, stream, address, 0)


class Library:
    """PTX or a cubin, loaded into one context.

    It is never unloaded, because a queued launch or a captured graph may still refer to it.
    """

    def __init__(self, handle: Any) -> None:
        self.handle = handle

    def get_function(self, name: str) -> Function:
        status, handle = load_bindings().cuModuleGetFunction(self.handle, name.encode())
        if status:
            raise create_driver_error(f"looking up the entry {name!r}", status)
        return Function(name, handle)


class Context:
    """A CUDA context. It must be current when a method is called."""

    def __init__(self, identifier: int, device: int) -> None:
        # Unlike the handle, the driver never reuses this after a context is destroyed.
        self.identifier = identifier
        self.device = device
        self._idle_events: list[Any] = []

    @staticmethod
    def get_current() -> "Context":
        """Returns the thread's context, which becomes device 0's primary one if there is none."""
        if not int(call_driver("cuCtxGetCurrent")):
            call_driver("cuCtxSetCurrent", _retain_primary_context(0))
        identifier = call_driver("cuCtxGetId", None)
        if identifier not in known_contexts:
            known_contexts.setdefault(identifier, Context(identifier, get_current_device()))
        return known_contexts[identifier]

    def get_target(self) -> str:
        return get_device_target(self.device)

    def load(self, code: bytes) -> Library:
        """Loads PTX or a cubin. A failure includes the log of the driver's compiler."""
        bindings = load_bindings()
        log = bytearray(_ERROR_LOG_BYTES)
        options = [
            bindings.CUjit_option.CU_JIT_ERROR_LOG_BUFFER,
            bindings.CUjit_option.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
        ]
        status, handle = bindings.cuModuleLoadDataEx(
            code + b"\0", len(options), options, [log, len(log)]
        )
        if status:
            message = " ".join(log.partition(b"\0")[0].decode(errors="replace").split())
            device = f"device {self.device} ({self.get_target()})"
            raise create_driver_error(f"loading the code on {device}", status, message)
        return Library(handle)

    def order_streams(self, first: int, second: int) -> None:
        """Makes later work on the stream `second` wait for the work now queued on `first`."""
        try:
            event = self._idle_events.pop()
        except IndexError:
            flags = load_bindings().CUevent_flags.CU_EVENT_DISABLE_TIMING
            event = call_driver("cuEventCreate", flags.value)
        call_driver("cuEventRecord", event, first)
        call_driver("cuStreamWaitEvent", second, event, 0)
        self._idle_events.append(event)


# By `Context.identifier`.
known_contexts: dict[int, Context] = {}


@functools.cache
def _retain_primary_context(device: int) -> Any:
    return call_driver("cuDevicePrimaryCtxRetain", device)


@contextmanager
def enter_device(device: int) -> Iterator[Context]:
    """Makes a context of `device` current for the block: the thread's own, or the primary one."""
    # Like the CUDA runtime, this treats a thread with no context as one that uses device 0.
    if get_current_device() == device:
        yield Context.get_current()
        return
    call_driver("cuCtxPushCurrent", _retain_primary_context(device))
    try:
        yield Context.get_current()
    finally:
        load_bindings().cuCtxPopCurrent()


@functools.lru_cache(maxsize=256)
def wrap_stream(handle: int) -> Any:
    """Returns the CUstream of `handle`, which the bindings would otherwise create in each call."""
    return load_bindings().CUstream(handle)


def is_capturing(stream: int) -> bool:
    """Returns whether work on `stream` is being recorded into a graph."""
    return bool(call_driver("cuStreamIsCapturing", stream))


def _forget_contexts() -> None:
    known_contexts.clear()
    _retain_primary_context.cache_clear()


os.register_at_fork(after_in_child=_forget_contexts)
