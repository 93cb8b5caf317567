"""`gpusafe.load`, its cache and saved modules. The interpreter executes what the driver gets."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from kernels import DIVERGENT
from mock_cuda import InterfaceArray, MockDriver

import gpusafe
from gpusafe import _cache, _loader, runtime

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "bench/hardware/launching.mlir"
COPY = """
gpu.module @kernels {
  gpu.func @copy(%x: memref<1000xi32>, %out: memref<1000xi32>) kernel {
    %index = gpu.global_id x
    %count = arith.constant 1000 : index
    %in_bounds = arith.cmpi ult, %index, %count : index
    scf.if %in_bounds {
      %element = memref.load %x[%index] : memref<1000xi32>
      memref.store %element, %out[%index] : memref<1000xi32>
    }
    gpu.return
  }
}
"""
ARRAY = runtime.DeviceArray(4096, [1000], "int32")


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUSAFE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def compilations(monkeypatch):
    """The options of each compilation that `load` starts."""
    calls, compile_to_payload = [], _loader._compile_to_payload

    def record_compilation(source, options):
        calls.append(options)
        return compile_to_payload(source, options)

    monkeypatch.setattr(_loader, "_compile_to_payload", record_compilation)
    return calls


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPUSAFE_CACHE_DIR", "")
        directory = tmp_path_factory.mktemp("saved")
        gpusafe.load(SOURCE, target="sm_90").save(directory)
    return runtime.load(directory)


def execute(kernel, *arguments, **options):
    """Launches on the mock driver, and interprets that launch. Returns the name of the entry."""
    arrays = [argument for argument in arguments if isinstance(argument, np.ndarray)]
    passed = [InterfaceArray(a) if isinstance(a, np.ndarray) else a for a in arguments]
    with MockDriver() as driver:
        kernel(*passed, **options)
    (launch,) = driver.launches
    launch.interpret(*(array if array.base is None else array.base for array in arrays))
    return launch.entry


def run_python(code, *flags, **environment):
    command = [sys.executable, *flags, "-c", code]
    return subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.PIPE, text=True
    )


@pytest.mark.parametrize(("start", "count"), [(0, 3001), (1, 3001), (0, 3), (4, 1024)])
def test_add(module, start, count):
    a, b, out = (np.arange(3010, dtype=np.float32) * scale for scale in (1, 2, -1))
    expected, window = out.copy(), slice(start, start + count)
    expected[window] = 3 * a[window]
    entry = execute(module["add"], a[window], b[window], out[window], grid=-(-count // 256))
    assert np.array_equal(out, expected)
    assert entry != "add" or start % 4 or count < 1024


@pytest.mark.parametrize(
    ("name", "arrays", "scalars", "grid"),
    [
        ("dequantize_i8", [("i1", 4099), ("f2", 171), ("f2", 4099)], [24], 17),
        ("histogram", [("i1", 5001), ("i4", 256)], [], 20),
        ("matmul_linalg", [("f4", (35, 3)), ("f4", (3, 36)), ("f4", (35, 36))], [], (2, 5)),
    ],
)
def test_variant_gives_the_sources_results(name, arrays, scalars, grid):
    source, rng = ROOT / f"test/Inputs/kernels/{name}.mlir", np.random.default_rng(0)
    actual = [rng.integers(-100, 100, shape).astype(dtype) for dtype, shape in arrays]
    expected = gpusafe.run(source, *map(np.copy, actual), *scalars, grid=grid)
    assert execute(gpusafe.load(source)[name], *actual, *scalars, grid=grid) != name
    assert all(map(np.array_equal, actual, expected))


def test_scalars(module):
    values = [True, -3, 1.5, -(2**40), -0.375, -300, 2.0**-140, 2**33, -70_000, 0.1]
    execute(module["widen"], *values, out := np.zeros(10), grid=1)
    assert out.tolist() == values


def test_strided_view(module):
    x = np.arange(120).reshape(10, 12).astype(ml_dtypes.bfloat16)[3:, 1::2].T
    execute(module["gather"], x, out := np.zeros(x.shape, x.dtype), grid=6, block=7)
    assert np.array_equal(out, x)


def test_dynamic_workgroup_memory(module):
    x = np.arange(300, dtype=np.float32)
    with pytest.raises(runtime.ArgumentError, match="`shared_bytes` is required"):
        execute(module["reverse"], x, x, grid=1)
    execute(module["reverse"], x, out := np.zeros_like(x), grid=1, shared_bytes=x.nbytes)
    assert np.array_equal(out, x[::-1])


@pytest.mark.parametrize(
    "options",
    [
        {"index_bitwidth": 32},
        {"kernel_bare_ptr_calling_convention": True},
        {"block_size": {"copy": (128, 1)}},
    ],
)
def test_calling_conventions(options):
    x, out = np.arange(1000, dtype=np.int32), np.zeros(1000, np.int32)
    execute(gpusafe.load(COPY, **options)["copy"], x, out, grid=8, block=128)
    assert np.array_equal(out, x)


def test_each_block_size_is_compiled_once_and_saved(compilations, tmp_path):
    module = gpusafe.load(COPY, target="sm_90")
    for block in 128, (128, 1), 64, [128]:
        module["copy"].plan(ARRAY, ARRAY, grid=16, block=block)
    block_sizes = [options.get("variant_block_size") for options in compilations]
    assert block_sizes == [None, "128,1,1", "64,1,1"]
    module.save(tmp_path / "saved")
    saved = runtime.load(tmp_path / "saved")["copy"]
    plan = module["copy"].plan(ARRAY, ARRAY, grid=16, block=64)
    assert saved.plan(ARRAY, ARRAY, grid=16, block=64) == plan
    x, out = np.arange(1000, dtype=np.int32), np.zeros(1000, np.int32)
    for block in 64, 96:
        out.fill(0)
        execute(saved, x, out, grid=16, block=block)
        assert np.array_equal(out, x)


def test_global_variable_prevents_a_second_compilation(compilations):
    source = COPY.replace("@kernels {", "@kernels { memref.global @count : memref<i32> = dense<0>")
    for module in gpusafe.load(source), gpusafe.load(COPY, specialize=False):
        module["copy"].plan(ARRAY, ARRAY, grid=16, block=64)
    assert len(compilations) == 2


def test_cubin_replaces_ptx_that_the_driver_rejects(monkeypatch, tmp_path):
    monkeypatch.setenv("MOCK_MAX_PTX_VERSION", "7.0")
    gpusafe.load(COPY).save(tmp_path)
    assert runtime.load(tmp_path).code.startswith(b"\x7fELF")
    with pytest.raises(runtime.DriverError, match="the PTX is newer than the driver"):
        gpusafe.load(COPY, emit="asm")


def test_invalid_calls():
    with pytest.raises(gpusafe.KernelError):
        gpusafe.load(DIVERGENT)
    with pytest.raises(gpusafe.InputError, match="expected an NVIDIA chip"):
        gpusafe.load(COPY, target="gfx942")
    with pytest.raises(gpusafe.InputError, match="`emit` is 'llvm'"):
        gpusafe.load(COPY, emit="llvm")
    with pytest.raises(TypeError, match=r"load\(\) got an unexpected keyword argument 'grid'"):
        gpusafe.load(COPY, grid=1)
    with pytest.raises(KeyError, match=r"no kernel is named 'cpy'; the module has \['copy'\]"):
        gpusafe.load(COPY)["cpy"]


def test_cache_key(compilations, tmp_path, monkeypatch):
    def count_compilations(source=COPY, target="sm_90", **options):
        compilations.clear()
        for _ in range(2):
            gpusafe.load(source, target, **{"opt_level": 0, **options})
        return len(compilations)

    assert count_compilations() == 1
    assert count_compilations() == 0
    assert count_compilations(COPY.replace("i32", "i16")) == 1
    assert count_compilations(target="sm_80") == 1
    assert count_compilations(opt_level=1) == 1
    assert count_compilations(COPY.replace("@kernels", "@kernels [#nvvm.target<link = []>]")) == 2
    monkeypatch.setenv("CUDA_ROOT", str(tmp_path / "cuda"))
    monkeypatch.setattr(_cache, "_PACKAGE_DIRECTORY", tmp_path)
    for name in "cuda/bin/ptxas", "_mlir_libs/libGpuSafePythonCAPI.so":
        (tmp_path / name).parent.mkdir(parents=True)
        for content in "old", "newer":
            (tmp_path / name).write_text(content)
            assert count_compilations() == 1


def test_cached_warnings_are_repeated(compilations):
    source = COPY + COPY.replace("@kernels", "@others")
    for _ in range(2):
        with pytest.warns(gpusafe.KernelWarning, match="copy") as record:
            gpusafe.load(source, target="sm_90", opt_level=0)
        assert record[0].filename == __file__
    assert len(compilations) == 1


def test_damaged_entry_is_replaced(cache_directory, compilations):
    code = gpusafe.load(COPY, opt_level=0).code
    (entry,) = cache_directory.iterdir()
    content = entry.read_bytes()
    for damaged in b"", content[:-9], content.replace(b".entry", b".func "):
        entry.write_bytes(damaged)
        assert gpusafe.load(COPY, opt_level=0).code == code
        assert entry.read_bytes() == content
    assert len(compilations) == 4


def test_unusable_cache_is_ignored(cache_directory):
    cache_directory.write_text("not a directory")
    assert list(gpusafe.load(COPY, opt_level=0)) == ["copy"]


def test_concurrent_writers_never_expose_a_partial_entry(cache_directory):
    code = """from gpusafe import _cache
for index in range(100):
    _cache.write_entry("key", bytes([index]) * 100_000)
    assert len(_cache.read_entry("key")) == 100_000"""
    processes = [run_python(code) for _ in range(3)]
    assert [process.wait() for process in processes] == [0] * 3
    assert os.listdir(cache_directory) == ["key"]


def test_damaged_saved_module(module, tmp_path):
    module.save(tmp_path)
    (tmp_path / "kernels.ptx").write_bytes(module.code[:-9])
    with pytest.raises(gpusafe.InputError, match="kernels.ptx does not match the checksum"):
        runtime.load(tmp_path)
    for manifest in "{", "[]", json.dumps({"version": 1}):
        (tmp_path / "manifest.json").write_text(manifest)
        with pytest.raises(gpusafe.InputError, match="manifest.json: the manifest is invalid"):
            runtime.load(tmp_path)


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"LD_LIBRARY_PATH": ""}, "no CUDA driver|needs the package"),
        ({}, "needs the package cuda-bindings"),
    ],
)
def test_plain_copy_of_the_package(module, tmp_path, environment, message):
    """With -S there is no NumPy and no cuda-bindings, and the copy has no extension module."""
    shutil.copytree(ROOT / "python/gpusafe", tmp_path / "gpusafe")
    module.save(tmp_path / "saved")
    code = f"""import gpusafe.runtime as runtime
add, x = runtime.load({str(tmp_path / "saved")!r})["add"], runtime.DeviceArray(64, [9])
print(add.original.plan(x, x, x, grid=1).entry)
try:
    add(x, x, x, grid=1)
except runtime.NoDeviceError as error:
    print(error)"""
    output = run_python(code, "-S", PYTHONPATH=str(tmp_path), **environment).communicate()[0]
    assert re.match(f"add\n.*({message})", output)


def test_load_without_a_gpu_suggests_a_target():
    code = f"""import gpusafe
try:
    gpusafe.load({COPY!r})
except gpusafe.runtime.NoDeviceError as error:
    print(error)"""
    output = run_python(code, CUDA_VISIBLE_DEVICES="").communicate()[0]
    assert output.startswith(
        "the CUDA driver finds no GPU; to compile without a GPU, pass a target"
    )
