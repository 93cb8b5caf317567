"""Devices, contexts, streams, workgroup memory, threads and fork, on the mock driver."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from manifests import create_kernel, describe_memref, describe_scalar, describe_variant
from mock_cuda import (
    CAPTURING_STREAM,
    CURRENT_STREAMS,
    LEGACY_STREAM,
    MOCK_LIBRARIES,
    CuPyArray,
    DLPackArray,
    InterfaceArray,
    MockDriver,
    Tensor,
)

from gpusafe import runtime
from gpusafe.runtime import ArgumentError, DeviceArray, DriverError

X = np.zeros(8, np.float32)


@pytest.fixture
def driver(monkeypatch):
    for name, library in MOCK_LIBRARIES.items():
        monkeypatch.setitem(sys.modules, name, library)
    CURRENT_STREAMS.update({("torch", 0): 70, ("torch", 1): 71, ("cupy", 0): 80})
    with MockDriver() as mock:
        yield mock


@pytest.fixture
def kernel():
    return create_kernel(describe_memref("a"), describe_memref("b", written=True))


def list_ordering_actions(first, second):
    return [("record", first), ("wait", second)]


@pytest.mark.parametrize(
    ("array", "stream"),
    [
        (Tensor(X), 70),
        (Tensor(X, 1), 71),
        (CuPyArray(X), 80),
        (CuPyArray(X, 1), LEGACY_STREAM),
        (InterfaceArray(X, stream=90), 90),
        (InterfaceArray(X), LEGACY_STREAM),
        (DeviceArray(64, [8]), LEGACY_STREAM),
    ],
)
def test_default_stream_is_the_librarys(driver, kernel, array, stream):
    for _ in range(2):
        kernel(array, array, grid=1)
    assert driver.actions == [("launch", stream)] * 2


def test_explicit_stream_waits_for_the_librarys(driver, kernel):
    streams = [5, SimpleNamespace(cuda_stream=5), SimpleNamespace(ptr=5)]
    streams += [
        SimpleNamespace(__cuda_stream__=lambda: (0, 5)),
        runtime.load_bindings().CUstream(5),
    ]
    for stream in streams:
        kernel(Tensor(X), Tensor(X), grid=1, stream=stream)
    assert driver.actions == [*list_ordering_actions(70, 5), ("launch", 5)] * len(streams)
    with pytest.raises(ArgumentError, match="`stream` is '5'"):
        kernel(Tensor(X), Tensor(X), grid=1, stream="5")


@pytest.mark.parametrize("stream", [70, CAPTURING_STREAM])
def test_explicit_stream_that_needs_no_wait(driver, kernel, stream):
    kernel(Tensor(X), Tensor(X), grid=1, stream=stream)
    assert driver.actions == [("launch", stream)]


def test_two_libraries_are_ordered_both_ways(driver, kernel):
    kernel(Tensor(X), CuPyArray(X), grid=1)
    expected = [*list_ordering_actions(80, 70), ("launch", 70), *list_ordering_actions(70, 80)]
    assert driver.actions == expected


def test_dlpack_launch_is_synchronous(driver, kernel):
    array = DLPackArray(X)
    kernel(Tensor(X), array, grid=1)
    assert array.streams == [LEGACY_STREAM]
    expected = [*list_ordering_actions(LEGACY_STREAM, 70), ("launch", 70), ("synchronize", 70)]
    assert driver.actions == expected


def test_jax_array_with_a_host_copy_is_read_only(driver, kernel):
    array = DLPackArray(X)
    array._npy_value = X
    kernel(array, DLPackArray(X), grid=1)
    with pytest.raises(ArgumentError, match="'b'.* has a host copy"):
        kernel(DLPackArray(X), array, grid=1)


def test_launch_uses_the_device_of_the_arrays(driver, kernel):
    load_count, context = driver.get_load_count(), runtime.Context.get_current()
    for device in 1, 0, 1, 0:
        kernel(Tensor(X, device), Tensor(X, device), grid=1)
        assert runtime.Context.get_current() is context
    assert [launch.device for launch in driver.launches] == [1, 0, 1, 0]
    assert driver.get_load_count() == load_count + 2


def test_wrong_device(driver, kernel):
    with pytest.raises(ArgumentError, match=r"argument 1 \('b'\) is on the device 'cpu'"):
        kernel(Tensor(X), Tensor(X, -1), grid=1)
    with pytest.raises(
        ArgumentError, match=r"\('b'\) is on device 1, but .*\('a'\) is on device 0"
    ):
        kernel(Tensor(X), Tensor(X, 1), grid=1)
    with pytest.raises(ArgumentError, match=r"\('b'\) has the address 0x8, which is on no CUDA"):
        kernel(Tensor(X), InterfaceArray(X, data=(8, False)), grid=1)
    on_second_device = InterfaceArray(X, data=(2**60, False))
    with pytest.raises(ArgumentError, match=r"\('b'\) is on device 1"):
        kernel(Tensor(X), on_second_device, grid=1)
    assert not driver.actions


def test_empty_grid_launches_nothing(driver, kernel):
    kernel(Tensor(X), Tensor(X), grid=(4, 0))
    create_kernel(variants=[describe_variant("fast", grid=[0, 1, 1])])(grid=1)
    assert not driver.actions


def test_dynamic_workgroup_memory(driver):
    code = "k // mock: fast has static memory"
    variants = [describe_variant("fast")]
    kernel = create_kernel(code=code, dynamic_workgroup_memory=True, variants=variants)
    expected = [("fast", 0), ("fast", 1024), ("fast", 20_000), ("fast", 190_000), ("k", 220_000)]
    for _, shared_bytes in expected:
        kernel(grid=1, shared_bytes=shared_bytes)
    assert [(launch.entry, launch.shared_bytes) for launch in driver.launches] == expected
    for shared_bytes, message in (None, "required"), (-1, "-1"), (240_000, ".* at most 232448"):
        with pytest.raises(ArgumentError, match=f"`shared_bytes` is {message}"):
            kernel(grid=1, shared_bytes=shared_bytes)


def test_threads_keep_their_own_parameters(driver):
    code = ".entry k(\n.param .u32 k_param_0\n)"
    kernel, load_count = (
        create_kernel(describe_scalar("i32", 4), code=code),
        driver.get_load_count(),
    )
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda value: kernel(value, grid=value), range(1, 1001)))
    finally:
        sys.setswitchinterval(interval)
    launches = [(launch.grid[0], launch.parameters) for launch in driver.launches]
    assert sorted(launches) == [(value, [value.to_bytes(4, "little")]) for value in range(1, 1001)]
    assert driver.get_load_count() == load_count + 1


def test_forked_process_gets_an_explanation(driver):
    kernel = create_kernel()
    kernel(grid=1)
    if not (process := os.fork()):
        try:
            kernel(grid=1)
        except DriverError as error:
            os._exit(0 if '"spawn"' in str(error) else 1)
        finally:
            os._exit(2)
    assert os.waitpid(process, 0)[1] == 0


def test_driver_errors(driver):
    with pytest.raises(DriverError, match="INVALID_PTX: line 1: no such instruction") as failure:
        create_kernel(code="// mock: invalid")(grid=1)
    assert failure.value.status == "CUDA_ERROR_INVALID_PTX"
    with pytest.raises(DriverError, match="the entry 'k' failed with CUDA_ERROR_NOT_FOUND"):
        create_kernel(code="")(grid=1)
