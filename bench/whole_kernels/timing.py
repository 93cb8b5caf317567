"""Checks and times the builds of one launch on the GPU.

PyTorch generates the inputs, compares the results, and records each build in a CUDA graph, so that
the host's time is no part of a measurement. gpusafe.runtime launches the PTX.
"""

import functools
import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from bench.whole_kernels.launch import Argument
from bench.whole_kernels.timed_launch import (
    COPIES,
    MEMCPY,
    NO_MANIFEST,
    OURS,
    PYTORCH,
    STOCK,
    TimedLaunch,
)
from bench.whole_kernels.torch_references import REFERENCES
from gpusafe import InputError, runtime

_DEVICE = "cuda"
_DTYPES = {"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64"}
_DTYPES |= {"i8": "int8", "i32": "int32"}
_OUTPUT_NAMES = ("out", "y", "c", "bins")
# These bound an error relative to the element's magnitude plus the array's mean magnitude.
_TOLERANCES = {2: 4e-3, 4: 1e-4, 8: 1e-12}
# nvcc fuses products with sums, and PyTorch has other algorithms and intermediate types.
_BASELINE_TOLERANCE = 2e-2
_GRAPH_MICROSECONDS, _MAX_LAUNCHES_PER_GRAPH = 1000, 100
_BUILD_MICROSECONDS, _MIN_ROUNDS, _MAX_ROUNDS = 100_000, 3, 15

# Queues one launch on the current stream. PyTorch's returns the output.
_Enqueue = Callable[[], Any]


@dataclass(frozen=True)
class LaunchResult:
    # The mismatch or the error of each build that failed.
    errors: dict[str, str]
    # The microseconds of one launch in each round, for each build that ran.
    times: dict[str, list[float]]
    # The build after which the process cannot use the GPU, if any.
    fatal_build: str = ""


def _create_tensor(argument: Argument, is_summable: bool) -> Any:
    dtype, shape = getattr(torch, _DTYPES[argument.type]), argument.shape
    if not dtype.is_floating_point:
        return torch.randint(argument.low, argument.high, shape, dtype=dtype, device=_DEVICE)
    tensor = torch.empty(shape, dtype=dtype, device=_DEVICE).uniform_(argument.low, argument.high)
    # Sums of odd multiples of 1/16 are exact up to 2^20.
    return tensor.mul_(8).floor_().add_(0.5).div_(8) if is_summable else tensor


def _find_difference(actual: Any, expected: Any, tolerance: float) -> str | None:
    if actual.shape != expected.shape:
        return f"the shape is {tuple(actual.shape)}, not {tuple(expected.shape)}"
    actual, expected = actual.to(expected.dtype).reshape(-1), expected.reshape(-1)
    if tolerance and expected.dtype.is_floating_point:
        actual, expected = actual.double(), expected.double()
        magnitude = expected.nan_to_num(0, 0, 0).abs().mean().item()
        is_wrong = ~torch.isclose(actual, expected, tolerance, tolerance * magnitude, True)
    else:
        are_nans = actual.isnan() & expected.isnan()
        is_wrong = ((actual != expected) | (actual.signbit() != expected.signbit())) & ~are_nans
    wrong_count = int(is_wrong.count_nonzero())
    if not wrong_count:
        return None
    index = int(is_wrong.nonzero()[0])
    values = f"{actual[index].item()!r}, not {expected[index].item()!r}"
    return f"element {index} is {values}; {wrong_count} of {len(expected)} differ"


@functools.cache
def _load_library(ptx: Path) -> runtime.Library:
    return runtime.Context.get_current().load(ptx.read_bytes())


class _Buffers:
    """The arguments of a launch, and their initial contents."""

    def __init__(self, timed: TimedLaunch) -> None:
        torch.manual_seed(0)
        self._arguments = timed.launch.arguments
        self._initial = {
            argument.name: _create_tensor(argument, timed.has_float_atomics)
            for argument in self._arguments
            if argument.shape is not None
        }
        self.tensors = {name: tensor.clone() for name, tensor in self._initial.items()}
        self.output_name = next(name for name in _OUTPUT_NAMES if name in self.tensors)

    def reset(self) -> None:
        for name, tensor in self.tensors.items():
            tensor.copy_(self._initial[name])

    def get_kernel_arguments(self) -> list[object]:
        return [
            argument.value
            if argument.shape is None
            else runtime.DeviceArray(
                self.tensors[argument.name].data_ptr(), argument.shape, _DTYPES[argument.type]
            )
            for argument in self._arguments
        ]

    def get_named_arguments(self) -> dict[str, object]:
        return {argument.name: argument.value for argument in self._arguments} | self.tensors


def _bind_ptx(
    directory: Path, timed: TimedLaunch, build: str, ptx: Path, buffers: _Buffers
) -> _Enqueue:
    launch = timed.launch
    manifest = json.loads((directory / timed.manifest).read_text())
    kernel = runtime.Module(ptx.read_bytes(), manifest)[launch.entry]
    plan = (kernel if build == OURS else kernel.original).plan(
        *buffers.get_kernel_arguments(), grid=launch.grid, block=launch.block
    )
    function = _load_library(ptx).get_function(plan.entry)
    stream = torch.cuda.current_stream().cuda_stream
    return lambda: function.launch(plan.grid, plan.block, plan.parameters, stream=stream)


def _bind_reference(timed: TimedLaunch, buffers: _Buffers) -> _Enqueue:
    reference, arguments = REFERENCES[timed.launch.kernel], buffers.get_named_arguments()
    names = inspect.signature(reference).parameters
    return functools.partial(reference, *(arguments[name] for name in names))


def _bind_copy(timed: TimedLaunch, build: str) -> _Enqueue:
    # Each element of 4 bytes is read and written.
    source = torch.rand(timed.traffic_bytes // 8, device=_DEVICE)
    target = torch.empty_like(source)
    if build == MEMCPY:
        return functools.partial(target.copy_, source)
    return functools.partial(torch.mul, source, 1.0, out=target)


def _record_time(enqueue: _Enqueue) -> tuple[Any, Any]:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    enqueue()
    end.record()
    return start, end


class _Graph:
    """Enough launches of one build that the cost of replaying them is negligible."""

    def __init__(self, enqueue: _Enqueue) -> None:
        # A graph holds addresses, so the tensors that `enqueue` owns must outlive it.
        self._enqueue = enqueue
        enqueue()
        start, end = _record_time(enqueue)
        torch.cuda.synchronize()
        estimate = max(1000 * start.elapsed_time(end), 1)
        self.launch_count = min(int(_GRAPH_MICROSECONDS / estimate) + 1, _MAX_LAUNCHES_PER_GRAPH)
        self.round_count = min(max(int(_BUILD_MICROSECONDS / estimate), _MIN_ROUNDS), _MAX_ROUNDS)
        self._graph = torch.cuda.CUDAGraph()
        self._graph.capture_begin()
        try:
            for _ in range(self.launch_count):
                enqueue()
        finally:
            self._graph.capture_end()
        self.replay()
        torch.cuda.synchronize()

    def replay(self) -> None:
        self._graph.replay()


def _time_graphs(graphs: Mapping[str, _Graph]) -> dict[str, list[float]]:
    """Returns the microseconds of one launch in each round. The builds alternate."""
    events = []
    for round_index in range(_MAX_ROUNDS):
        for build, graph in graphs.items():
            if round_index < graph.round_count:
                events.append((build, *_record_time(graph.replay)))
    torch.cuda.synchronize()
    times: dict[str, list[float]] = {build: [] for build in graphs}
    for build, start, end in events:
        times[build].append(1000 * start.elapsed_time(end) / graphs[build].launch_count)
    return times


class _Checker:
    """Compares each build's results with those of stock, which must be checked first."""

    def __init__(self, timed: TimedLaunch, buffers: _Buffers) -> None:
        self._timed, self._buffers = timed, buffers
        self._expected: dict[str, Any] = {}

    def _get_tolerance(self, build: str, name: str) -> float:
        if name != self._buffers.output_name:
            return 0
        if build not in (OURS, NO_MANIFEST):
            return _BASELINE_TOLERANCE
        return 0 if self._timed.is_exact else _TOLERANCES.get(self._expected[name].itemsize, 0)

    def find_mismatch(self, build: str, enqueue: _Enqueue) -> str | None:
        self._buffers.reset()
        output = enqueue()
        torch.cuda.synchronize()
        results = self._buffers.tensors
        if build == STOCK:
            self._expected = {name: tensor.clone() for name, tensor in results.items()}
            return None
        if not self._expected:
            return "stock has no results to compare with"
        if build == PYTORCH:
            results = {self._buffers.output_name: output}
        for name, tensor in results.items():
            tolerance = self._get_tolerance(build, name)
            if difference := _find_difference(tensor, self._expected[name], tolerance):
                return f"`{name}`: {difference}"
        return None


def _is_device_usable() -> bool:
    """A fault invalidates the context, and a failed capture the generator of random numbers."""
    try:
        torch.rand(1, device=_DEVICE).item()
    except RuntimeError:
        return False
    return True


@functools.cache
def _get_stream() -> Any:
    return torch.cuda.Stream()


def measure_launch(
    directory: Path, name: str, ptx_files: Mapping[str, str], excluded_builds: set[str]
) -> LaunchResult:
    timed = TimedLaunch.load(directory, name)
    torch.backends.cudnn.allow_tf32 = False
    errors, graphs = {}, {}
    # A graph cannot be captured on the default stream.
    with torch.cuda.stream(_get_stream()):
        buffers = _Buffers(timed)
        checker = _Checker(timed, buffers)
        binders: dict[str, Callable[[], _Enqueue]] = {}
        for build in sorted(ptx_files, key=lambda build: build != STOCK):
            ptx = directory / ptx_files[build]
            binders[build] = functools.partial(_bind_ptx, directory, timed, build, ptx, buffers)
        if timed.launch.kernel in REFERENCES:
            binders[PYTORCH] = functools.partial(_bind_reference, timed, buffers)
        if timed.traffic_bytes:
            binders |= {build: functools.partial(_bind_copy, timed, build) for build in COPIES}
        for build, bind in binders.items():
            if build in excluded_builds:
                continue
            try:
                enqueue = bind()
                if build not in COPIES and (mismatch := checker.find_mismatch(build, enqueue)):
                    errors[build] = mismatch
                graphs[build] = _Graph(enqueue)
            except (InputError, RuntimeError, TypeError, ValueError) as error:
                errors[build] = " ".join(str(error).split())[:300]
                if not _is_device_usable():
                    return LaunchResult(errors, {}, fatal_build=build)
        buffers.reset()
        times = _time_graphs(graphs)
    # The memory of a graph's private pool is not reused until the cache is emptied.
    graphs.clear()
    torch.cuda.empty_cache()
    return LaunchResult(errors, times)
