"""The group `runtime`: launches launching.mlir with each array library, and times warm launches.

Each check imports its own libraries, and raises AssertionError for a wrong result.
"""

import importlib
import math
import os
import struct
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bench.hardware.runner.driver import Device
from gpusafe import runtime
from gpusafe.runtime import ArgumentError, DeviceArray, DriverError, Module

GROUP = "runtime"
# An odd count needs a masked tail.
_COUNT = 100_003
_GRID = math.ceil(_COUNT / 256)
# About 0.1 s on a GPU, so that a launch which ignores a stream's order runs too early.
_DELAY_CYCLES = 200_000_000
# Fewer than the driver queues before it blocks the host.
_LAUNCHES_PER_SAMPLE = 200

Times = dict[str, list[float]]


class MissingLibraryError(Exception):
    """The check needs a package that is not installed."""


def _import_library(name: str) -> Any:
    # JAX would otherwise reserve most of the GPU's memory.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise MissingLibraryError(f"{name} cannot be imported ({error})") from None


def _expect_rejection(text: str, kernel: runtime.Kernel, *arguments: Any, **options: Any) -> None:
    try:
        kernel(*arguments, **options)
    except ArgumentError as error:
        assert text in str(error), f"{text!r} is not in {str(error)!r}"
    else:
        raise AssertionError(f"no ArgumentError with {text!r}")


def _create_torch_operands(torch: Any) -> tuple[Any, Any, Any]:
    a, b = torch.randn(2, _COUNT, device="cuda")
    return a.clone(), b.clone(), torch.zeros_like(a)


def check_scalars(module: Module) -> None:
    device = Device()
    values = (True, -3, 1.5, -(2**40), -0.375, -300, 2.0**-140, 2**33, -70_000, 0.1)
    out = DeviceArray(device.allocate(80), [10], "float64")
    module["widen"](*values, out, grid=1)
    actual = struct.unpack("10d", device.read(out.address, 80))
    assert actual == values, actual


def check_torch(module: Module) -> None:
    torch = _import_library("torch")
    a, b, out = _create_torch_operands(torch)
    for kernel in module["add"], module["add"].original:
        for start in 0, 1:
            kernel(a[start:], b[start:], out.zero_()[start:], grid=_GRID)
            assert torch.equal(out[start:], (a + b)[start:]) and not out[:start].any()
    expected = a + b
    module["add"](a, torch.nn.Parameter(b), a, grid=_GRID)
    assert torch.equal(a, expected)
    module["add"](a[:0], b[:0], out[:0], grid=0)
    module["add"](*torch.empty(3, 0, device="cuda"), grid=1)
    x = torch.randn(70, 200, device="cuda").bfloat16()[3:, ::2].T
    out = torch.empty(x.shape, dtype=x.dtype, device="cuda")
    module["gather"](x, out, grid=100, block=67)
    assert torch.equal(out, x)


def check_torch_streams(module: Module) -> None:
    torch = _import_library("torch")
    a, b, out = _create_torch_operands(torch)
    current, other = torch.cuda.Stream(), torch.cuda.Stream()
    module["add"](a, b, out, grid=_GRID)
    for value, stream in enumerate([None, other, other.cuda_stream]):
        torch.cuda.synchronize()
        with torch.cuda.stream(current):
            torch.cuda._sleep(_DELAY_CYCLES)
            a.fill_(value)
            module["add"](a, b, out, grid=_GRID, stream=stream)
            assert not current.query(), "the launch waited for the GPU"
        torch.cuda.synchronize()
        assert torch.equal(out, value + b), f"stream={stream!r}"


def check_torch_graph(module: Module) -> None:
    torch = _import_library("torch")
    a, b, out = _create_torch_operands(torch)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        module["add"](a, b, out, grid=_GRID)
    assert not out.any(), "the kernel ran during the capture"
    graph.replay()
    assert torch.equal(out, a + b)


def check_threads(module: Module) -> None:
    torch = _import_library("torch")
    operands = [_create_torch_operands(torch) for _ in range(200)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda arrays: module["add"](*arrays, grid=_GRID), operands))
    assert all(torch.equal(out, a + b) for a, b, out in operands)


def check_dynamic_workgroup_memory(module: Module) -> None:
    torch = _import_library("torch")
    for count in 1000, 15_000, 500:
        x = torch.randn(count, device="cuda")
        module["reverse"](x, out := torch.empty_like(x), grid=1, shared_bytes=4 * count)
        assert torch.equal(out, x.flip(0))
    _expect_rejection("`shared_bytes`", module["reverse"], x, out, grid=1, shared_bytes=2**20)


def check_errors(module: Module) -> None:
    torch = _import_library("torch")
    a, b, out = _create_torch_operands(torch)
    host = b.cpu()
    for wrong in b.half(), b[None], b[::2], host, host.numpy(), b.to_sparse(), b._neg_view(), 1.0:
        _expect_rejection("argument 1 ('b')", module["add"], a, wrong, out, grid=1)
    _expect_rejection("missing 'out'", module["add"], a, b, grid=1)
    _expect_rejection("`block`", module["add"], a, b, out, grid=1, block=128)

    class HostArray:
        __cuda_array_interface__ = host.numpy().__array_interface__

    _expect_rejection("on no CUDA device", module["add"], a, HostArray(), out, grid=1)
    torch.cuda.synchronize()


def check_cupy(module: Module) -> None:
    cupy = _import_library("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        a, b = (cupy.arange(_COUNT, dtype=cupy.float32) * scale for scale in (1, 0.5))
        module["add"](a, b, out := cupy.zeros_like(a), grid=_GRID)
        assert (out == a + b).all()
        module["add"](a, b, cupy.empty(0, cupy.float32), grid=1)
        _expect_rejection("strides [-1]", module["add"], a[::-1], b, out, grid=1)
        _expect_rejection("float64", module["add"], a.astype(float), b, out, grid=1)


def check_jax(module: Module) -> None:
    jnp = _import_library("jax.numpy")
    a = jnp.arange(_COUNT, dtype=jnp.float32)
    module["add"](a, a * 2, out := jnp.zeros_like(a), grid=_GRID)
    assert (out == a * 3).all()
    x = jnp.arange(60).reshape(6, 10).astype(jnp.bfloat16)
    module["gather"](x, copy := jnp.zeros_like(x), grid=6, block=10)
    assert copy.tolist() == x.tolist()
    _expect_rejection("host copy", module["gather"], x, copy, grid=6, block=10)


def check_protocols(module: Module) -> None:
    """Mixes libraries and both protocols, with each library on its own stream."""
    torch, cupy = _import_library("torch"), _import_library("cupy")
    a, b, _ = _create_torch_operands(torch)

    class DLPackArray:
        __dlpack__, __dlpack_device__ = staticmethod(a.__dlpack__), a.__dlpack_device__

    class InterfaceArray:
        __cuda_array_interface__ = property(lambda self: out.__cuda_array_interface__)

    with torch.cuda.stream(torch.cuda.Stream()), cupy.cuda.Stream(non_blocking=True):
        out = cupy.zeros(_COUNT, cupy.float32)
        operands = [(a, out), (a, InterfaceArray()), (DLPackArray(), out)]
        for value, (source, target) in enumerate(operands):
            torch.cuda.synchronize()
            torch.cuda._sleep(_DELAY_CYCLES)
            a.fill_(value)
            module["add"](source, b, target, grid=_GRID)
            assert (out.get() == (value + b).cpu().numpy()).all(), f"combination {value}"


def time_warm_launch(module: Module) -> Times:
    """Returns samples of the host's microseconds for one launch with three PyTorch tensors."""
    torch = _import_library("torch")
    triton_add = _import_library("bench.hardware.runner.triton_kernel").add
    a, b, out = _create_torch_operands(torch)
    launchers: dict[str, Callable[[], object]] = {
        "ours": lambda: module["add"](a, b, out, grid=(_GRID,)),
        "Triton": lambda: triton_add[(_GRID,)](a, b, out, _COUNT, block_size=256),
    }
    times: Times = {name: [] for name in launchers}
    for _ in range(32):
        for name, launch in launchers.items():
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(_LAUNCHES_PER_SAMPLE):
                launch()
            times[name].append((time.perf_counter() - start) * 1e6 / _LAUNCHES_PER_SAMPLE)
    return {name: samples[1:] for name, samples in times.items()}


CHECKS: dict[str, Callable[[Module], Times | None]] = {
    "scalars": check_scalars,
    "torch": check_torch,
    "torch_streams": check_torch_streams,
    "torch_graph": check_torch_graph,
    "threads": check_threads,
    "dynamic_workgroup_memory": check_dynamic_workgroup_memory,
    "errors": check_errors,
    "cupy": check_cupy,
    "jax": check_jax,
    "protocols": check_protocols,
    "warm_launch": time_warm_launch,
}


def run_check(module_directory: Path, name: str) -> tuple[str | None, Times]:
    """Returns the failure of the check `name`, if any, and its times."""
    try:
        return None, CHECKS[name](runtime.load(module_directory)) or {}
    except (DriverError, MissingLibraryError):
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = [frame.lineno for frame in frames if frame.filename == __file__][1:2]
        return f"{error!r}, at line {line[0] if line else 0} of launching.py", {}
