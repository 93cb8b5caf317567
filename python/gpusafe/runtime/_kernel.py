"""Launches a kernel: validates the launch, and chooses its entry, context and stream."""

import contextlib
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from . import _driver
from ._arrays import Producer
from ._driver import LEGACY_STREAM, Context, Library, known_contexts, load_bindings
from ._entry import Entry
from ._errors import ArgumentError
from ._manifest import MAX_BLOCK, MAX_GRID, Dimensions, KernelSignature
from ._selector import Selection, create_argument_error, create_selector

Size = int | Sequence[int]
_MAX_GRID_X, _MAX_GRID_Y, _MAX_GRID_Z = MAX_GRID


@dataclass(frozen=True)
class LaunchPlan:
    """What a launch passes to the driver. Nothing is launched if `grid` has a 0."""

    entry: str
    grid: Dimensions
    block: Dimensions
    # The bytes of each parameter of the PTX entry.
    parameters: tuple[bytes, ...]


class CompiledKernel(NamedTuple):
    """A kernel in one compiled module."""

    signature: KernelSignature
    get_library: Callable[[Context], Library]


class _Launcher:
    """What launching a kernel with one block size needs."""

    def __init__(self, kernel: CompiledKernel, block: Dimensions) -> None:
        signature = kernel.signature
        self.select, formats, self.array_indices = create_selector(signature, block)
        names = [signature.name, *(variant.name for variant in signature.variants)]
        self.entries = [
            Entry(name, entry_formats, kernel.get_library)
            for name, entry_formats in zip(names, formats, strict=True)
        ]


def _find_stream_handle(stream: Any) -> object:
    if hasattr(stream, "__cuda_stream__"):
        protocol = stream.__cuda_stream__
        return (protocol() if callable(protocol) else protocol)[1]
    # These are the streams of PyTorch, of CuPy and of cuda-bindings.
    for attribute in ("cuda_stream", "ptr"):
        if hasattr(stream, attribute):
            return getattr(stream, attribute)
    return int(stream) if type(stream).__name__ in ("CUstream", "cudaStream_t") else stream


class Kernel:
    """A kernel of a `Module`. Calling it queues a launch; it may be called from any thread."""

    def __init__(
        self,
        kernel: CompiledKernel,
        specialize: Callable[[Dimensions], CompiledKernel] | None = None,
    ) -> None:
        self.name = kernel.signature.name
        self._kernel = kernel
        self._signature = kernel.signature
        self._parameter_count = len(kernel.signature.parameters)
        self._specialize = specialize
        # By the `block` argument, as the caller spells it.
        self._launchers: dict[object, _Launcher] = {}

    def __repr__(self) -> str:
        names = ", ".join(parameter.name for parameter in self._signature.parameters)
        return f"<gpusafe kernel {self.name}({names})>"

    @cached_property
    def original(self) -> "Kernel":
        """This kernel without its variants, so that every launch uses the original entry."""
        return Kernel(self._kernel._replace(signature=replace(self._signature, variants=())))

    def __call__(
        self,
        *arguments: object,
        grid: Size,
        block: Size | None = None,
        stream: object = None,
        shared_bytes: int | None = None,
    ) -> None:
        """Launches `grid` blocks on the device of the arrays.

        `block` defaults to the kernel's declared size, and `stream` to the current stream of the
        arrays' library. `shared_bytes` is the size of the dynamic workgroup memory.
        """
        launcher, selection = self._select(arguments, grid, block)
        if shared_bytes is None and not self._signature.has_dynamic_workgroup_memory:
            shared_bytes = 0
        elif type(shared_bytes) is not int or not 0 <= shared_bytes < 2**31:
            shared_bytes = self._parse_shared_bytes(shared_bytes)
        handle = None if stream is None else self._parse_stream(stream)

        # The common launch has arrays of one library, on the device of the current context, and
        # uses the library's current stream. It needs no other call of the driver.
        producers = selection[-1]
        context = known_contexts.get(load_bindings().cuCtxGetId(None)[1])
        is_launched = None
        if producers and context is not None:
            producer = producers[0]
            if (
                producer.device == context.device
                and producer.capsule is None
                and producers.count(producer) == len(producers)
            ):
                current = handle or LEGACY_STREAM
                if producer.get_stream is not None:
                    current = producer.get_stream() or LEGACY_STREAM
                if handle is None or handle == current:
                    is_launched = self._launch(launcher, selection, context, current, shared_bytes)
        if is_launched is None:
            is_launched = self._launch_in_order(launcher, selection, handle, shared_bytes)
        if not is_launched:
            self.original(
                *arguments, grid=grid, block=block, stream=stream, shared_bytes=shared_bytes
            )

    def plan(self, *arguments: object, grid: Size, block: Size | None = None) -> LaunchPlan:
        """Checks the arguments, and returns what a call would launch. It needs no driver."""
        launcher, selection = self._select(arguments, grid, block)
        entry = launcher.entries[selection[0]]
        parameters = entry.pack_separately(selection[7])
        return LaunchPlan(entry.name, selection[1:4], selection[4:7], parameters)

    def _select(
        self, arguments: Sequence[object], grid: Size, block: Size | None
    ) -> tuple[_Launcher, Selection]:
        if len(arguments) != self._parameter_count:
            raise self._create_count_error(len(arguments))
        try:
            launcher = self._launchers[block]
        except (KeyError, TypeError):
            launcher = self._find_launcher(block)
        # The general parser takes a tenth of a launch's time, so plain integers bypass it.
        x: Any = grid
        y = z = 1
        if type(grid) is tuple and 0 < len(grid) <= 3:
            x, y, z = (grid + (1, 1))[:3]
        if not (
            type(x) is type(y) is type(z) is int
            and 0 <= x <= _MAX_GRID_X
            and 0 <= y <= _MAX_GRID_Y
            and 0 <= z <= _MAX_GRID_Z
            and self._signature.grid_size is None
        ):
            x, y, z = self._parse_grid(grid)
        return launcher, launcher.select(x, y, z, *arguments)

    def _launch(
        self,
        launcher: _Launcher,
        selection: Selection,
        context: Context,
        stream: int,
        shared_bytes: int,
    ) -> bool:
        """Returns False if a variant's own workgroup memory leaves no room for `shared_bytes`."""
        entry_index, grid_x, grid_y, grid_z, block_x, block_y, block_z, values, _ = selection
        if not (grid_x and grid_y and grid_z):
            return True
        entry = launcher.entries[entry_index]
        function = entry.functions.get(context) or entry.load_function(context)
        needs_reservation = shared_bytes > function.reserved_shared_bytes
        if needs_reservation and not function.reserve_shared_memory(shared_bytes):
            if entry_index:
                return False
            raise ArgumentError(
                f"{self.name}: `shared_bytes` is {shared_bytes}; expected at most "
                f"{function.get_max_shared_bytes()} on device {context.device}"
            )
        try:
            buffer = entry.idle_buffers.pop()
        except IndexError:
            buffer = entry.create_buffer()
        entry.pack_into(buffer[0], 0, *values)
        (status,) = load_bindings().cuLaunchKernel(
            function.handle,
            grid_x,
            grid_y,
            grid_z,
            block_x,
            block_y,
            block_z,
            shared_bytes,
            _driver.wrap_stream(stream),
            buffer[1],
            0,
        )
        entry.idle_buffers.append(buffer)
        if status:
            raise _driver.create_driver_error(f"launching {entry.name!r}", status)
        return True

    def _launch_in_order(
        self, launcher: _Launcher, selection: Selection, stream: int | None, shared_bytes: int
    ) -> bool:
        """Does `_launch` on the arrays' device, ordered with the streams of their libraries."""
        producers = selection[-1]
        with _driver.enter_device(self._find_device(launcher, producers)) as context:
            producer_streams = [
                producer.get_stream() or LEGACY_STREAM
                for producer in producers
                if producer.get_stream is not None
            ]
            launch_stream = stream or next(iter(producer_streams), LEGACY_STREAM)
            other_streams = set(producer_streams) - {launch_stream}
            # A graph cannot wait for work outside of it.
            if other_streams and _driver.is_capturing(launch_stream):
                other_streams.clear()
            for other_stream in other_streams:
                context.order_streams(other_stream, launch_stream)
            if not self._launch(launcher, selection, context, launch_stream, shared_bytes):
                return False
            if any(producer.capsule is not None for producer in producers):
                _driver.call_driver("cuStreamSynchronize", launch_stream)
            elif stream is None:
                # A caller who chooses the stream also decides what waits for it.
                for other_stream in other_streams:
                    context.order_streams(launch_stream, other_stream)
        return True

    def _find_device(self, launcher: _Launcher, producers: Sequence[Producer]) -> int:
        common_device, first_index = None, 0
        for index, producer in zip(launcher.array_indices, producers, strict=True):
            device = producer.device
            if device is None and producer.address:
                device = _driver.find_pointer_device(producer.address)
                if device is None:
                    reason = f"has the address {producer.address:#x}, which is on no CUDA device"
                    raise create_argument_error(self._signature, index, reason)
            if common_device is None:
                common_device, first_index = device, index
            elif device not in (None, common_device):
                first_name = self._signature.parameters[first_index].name
                reason = (
                    f"is on device {device}, but argument {first_index} ({first_name!r}) is on "
                    f"device {common_device}"
                )
                raise create_argument_error(self._signature, index, reason)
        return _driver.get_current_device() if common_device is None else common_device

    def _find_launcher(self, block: Size | None) -> _Launcher:
        dimensions = self._parse_block(block)
        if dimensions not in self._launchers:
            kernel = self._specialize(dimensions) if self._specialize else self._kernel
            self._launchers.setdefault(dimensions, _Launcher(kernel, dimensions))
        launcher = self._launchers[dimensions]
        if block is None or type(block) in (int, tuple):
            with contextlib.suppress(TypeError):
                self._launchers[block] = launcher
        return launcher

    def _create_count_error(self, count: int) -> ArgumentError:
        names = [repr(parameter.name) for parameter in self._signature.parameters]
        missing = f"; missing {', '.join(names[count:])}" if count < len(names) else ""
        return ArgumentError(
            f"{self.name}: expected {len(names)} arguments ({', '.join(names)}), "
            f"but got {count}{missing}"
        )

    def _parse_size(self, keyword: str, size: Any, minimum: int, limits: Dimensions) -> Dimensions:
        try:
            sizes = size if isinstance(size, tuple | list) else (size,)
            x, y, z, *_ = *map(operator.index, sizes), 1, 1
        except (TypeError, ValueError):
            sizes = ()
        if not 1 <= len(sizes) <= 3:
            raise ArgumentError(f"{self.name}: `{keyword}` is {size!r}; expected 1 to 3 integers")
        limit_x, limit_y, limit_z = limits
        if not (minimum <= x <= limit_x and minimum <= y <= limit_y and minimum <= z <= limit_z):
            raise ArgumentError(
                f"{self.name}: `{keyword}` is {size!r}; expected sizes from {minimum} to {limits}"
            )
        return x, y, z

    def _parse_grid(self, grid: Size) -> Dimensions:
        dimensions, declared = (
            self._parse_size("grid", grid, 0, MAX_GRID),
            self._signature.grid_size,
        )
        if declared is not None and declared != dimensions:
            raise ArgumentError(
                f"{self.name}: `grid` is {grid!r}, but the kernel declares {declared}"
            )
        return dimensions

    def _parse_block(self, block: Size | None) -> Dimensions:
        declared, max_threads = self._signature.block_size, self._signature.max_threads
        if block is None:
            if declared is None:
                raise ArgumentError(
                    f"{self.name}: `block` is required, because the kernel declares no block size"
                )
            return declared
        dimensions = self._parse_size("block", block, 1, MAX_BLOCK)
        if declared not in (None, dimensions):
            raise ArgumentError(
                f"{self.name}: `block` is {block!r}, but the kernel declares {declared}"
            )
        if math.prod(dimensions) > max_threads:
            raise ArgumentError(
                f"{self.name}: `block` has {math.prod(dimensions)} threads; "
                f"expected at most {max_threads}"
            )
        return dimensions

    def _parse_shared_bytes(self, shared_bytes: Any) -> int:
        if shared_bytes is None:
            raise ArgumentError(
                f"{self.name}: `shared_bytes` is required, because the kernel uses dynamic "
                "workgroup memory"
            )
        with contextlib.suppress(TypeError):
            if 0 <= operator.index(shared_bytes) < 2**31:
                return operator.index(shared_bytes)
        raise ArgumentError(
            f"{self.name}: `shared_bytes` is {shared_bytes!r}; expected an integer, 0 to 2**31 - 1"
        )

    def _parse_stream(self, stream: object) -> int:
        handle = stream if type(stream) is int else _find_stream_handle(stream)
        if type(handle) is not int or not 0 <= handle < 2**64:
            raise ArgumentError(
                f"{self.name}: `stream` is {stream!r}; expected a CUDA stream or its integer handle"
            )
        return handle or LEGACY_STREAM
