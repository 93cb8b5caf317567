"""Checks and times builds on the GPU, in a process that can be replaced.

A wrong kernel may fault, which invalidates the CUDA context of its process, or not terminate.
"""

import functools
import multiprocessing
import struct
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing.pool import Pool
from pathlib import Path
from typing import TypeVar

from bench.hardware.runner.compare import find_difference
from bench.hardware.runner.driver import Device
from bench.hardware.runner.manifest import Buffer, Case, Launch
from gpusafe.runtime import DriverError, Function, Library

_WARM_UP_ROUNDS = 5
_Result = TypeVar("_Result")


@functools.cache
def _get_device() -> Device:
    return Device()


@functools.cache
def _load_module(ptx: Path) -> Library:
    return _get_device().context.load(ptx.read_bytes())


def _get_function(directory: Path, case: Case, build: str) -> Function:
    return _load_module(directory / case.builds[build]).get_function(case.kernel)


@contextmanager
def _allocate_buffers(directory: Path, launch: Launch) -> Iterator[list[int]]:
    """The addresses of a launch's buffers, filled. After an error, the process's end frees them."""
    device, addresses = _get_device(), []
    for buffer in launch.buffers:
        addresses.append(address := device.allocate(buffer.size))
        content = (directory / buffer.content).read_bytes()[: buffer.size]
        device.write(address, content)
        filled = len(content)
        while filled < buffer.size:
            device.copy(address + filled, address, min(filled, buffer.size - filled))
            filled *= 2
    yield addresses
    for address in addresses:
        device.free(address)


@contextmanager
def _create_texture_table(address: int, buffer: Buffer) -> Iterator[int]:
    device, size = _get_device(), buffer.size // buffer.textures
    handles = [
        device.create_texture(address + number * size, size) for number in range(buffer.textures)
    ]
    table = device.allocate(8 * len(handles))
    device.write(table, struct.pack(f"{len(handles)}Q", *handles))
    yield table
    device.free(table)
    for handle in handles:
        device.free_texture(handle)


@contextmanager
def _pack_arguments(launch: Launch, addresses: list[int]) -> Iterator[list[bytes]]:
    with ExitStack() as tables:

        def pack_buffer(address: int, buffer: Buffer) -> bytes:
            if buffer.tensor_map:
                return _get_device().encode_tensor_map(address, buffer.tensor_map)
            if buffer.textures:
                address = tables.enter_context(_create_texture_table(address, buffer))
            return address.to_bytes(8, "little")

        passed = list(map(pack_buffer, addresses, launch.buffers))
        yield [
            bytes.fromhex(parameter) if isinstance(parameter, str) else passed[parameter]
            for parameter in launch.parameters
        ]


def _run_launch(directory: Path, launch: Launch, function: Function) -> list[bytearray]:
    device = _get_device()
    with (
        _allocate_buffers(directory, launch) as addresses,
        _pack_arguments(launch, addresses) as arguments,
    ):
        function.launch((launch.blocks, 1, 1), launch.threads, arguments)
        device.synchronize()
        return [
            device.read(address, buffer.size)
            for address, buffer in zip(addresses, launch.buffers, strict=True)
        ]


def describe() -> str:
    return _get_device().describe()


def check_build(directory: Path, case: Case, build: str) -> str | None:
    """The first wrong result of a build, over all the launches of a case."""
    for number, launch in enumerate(case.launches):
        results = _run_launch(directory, launch, _get_function(directory, case, build))
        if not case.is_interpreted:
            baseline_results = _run_launch(
                directory, launch, _get_function(directory, case, [*case.baselines][0])
            )
        for index, buffer in enumerate(launch.buffers):
            name = buffer.expected
            expected = (directory / name).read_bytes() if name else baseline_results[index]
            if buffer.rule and (mismatch := find_difference(results[index], expected, buffer.rule)):
                return f"launch {number}, buffer {index}: {mismatch}"
    return None


def time_builds(
    directory: Path, case: Case, builds: list[str], rounds: int
) -> dict[str, list[float]]:
    """The microseconds that each build takes for the timed launch, once a round."""
    device = _get_device()
    launch = next(launch for launch in case.launches if launch.timed)
    functions = {build: _get_function(directory, case, build) for build in builds}
    events = []
    with (
        _allocate_buffers(directory, launch) as pristine_addresses,
        _allocate_buffers(directory, launch) as addresses,
        _pack_arguments(launch, addresses) as arguments,
    ):
        for number in range(_WARM_UP_ROUNDS + rounds):
            # The order of the builds rotates, so that clock drift affects them equally.
            first = number % len(builds)
            for build in builds[first:] + builds[:first]:
                # A sort in place would otherwise find its input sorted.
                for target, source, buffer in zip(
                    addresses, pristine_addresses, launch.buffers, strict=True
                ):
                    device.copy(target, source, buffer.size)
                start = device.record_event()
                functions[build].launch((launch.blocks, 1, 1), launch.threads, arguments)
                events.append((build, start, device.record_event()))
        device.synchronize()
    times: dict[str, list[float]] = {build: [] for build in builds}
    for build, start, end in events:
        times[build].append(device.get_elapsed_microseconds(start, end))
    return {build: samples[_WARM_UP_ROUNDS:] for build, samples in times.items()}


class Worker:
    """Calls this file's functions in another process, and starts a new one after a failure."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._pool: Pool | None = None

    def call(self, function: Callable[..., _Result], *arguments: object) -> _Result:
        self._pool = self._pool or multiprocessing.get_context("fork").Pool(1)
        try:
            return self._pool.apply_async(function, arguments).get(self._timeout)
        except multiprocessing.TimeoutError:
            self.close()
            raise DriverError(f"timed out after {self._timeout:g} s") from None
        except DriverError:
            self.close()
            raise

    def close(self) -> None:
        if self._pool:
            self._pool.terminate()
            self._pool = None
