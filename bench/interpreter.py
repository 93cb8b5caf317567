"""`gpusafe run` beside Oclgrind, on the same OpenCL kernels, with race detection on in both.

A second table times one large matrix product in each input language.
"""

import math
import re
import resource
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import markdown, paths
from bench.tools import BenchError, run_command

_SOURCE = paths.SOURCES / "interpreter" / "kernels.cl"
_MLIR_SOURCE = paths.SOURCES / "interpreter" / "multiply.mlir"
_RUNS = 3
_Array = NDArray[Any]
_Command = list[str | Path]


@dataclass(frozen=True)
class _Case:
    title: str
    kernel: str
    grid: tuple[int, int]
    block: tuple[int, int]
    element: str  # As OpenCL names it.
    reference: Callable[[_Array], _Array]

    @property
    def threads(self) -> int:
        return math.prod(self.grid + self.block)

    def generate_input(self) -> _Array:
        """Returns small integer values, so that a sum of floats is exact in any order."""
        numbers = np.random.default_rng(0).integers(0, 10, self.threads)
        return numbers.astype(np.int32 if self.element == "int" else np.float32)


def _square(elements: _Array) -> _Array:
    return np.linalg.matrix_power(elements.reshape(math.isqrt(elements.size), -1), 2)


_CASES = (
    _Case("Reduction", "reduce", (4096, 1), (256, 1), "int", lambda x: x.reshape(-1, 256).sum(1)),
    _Case("Scan", "scan", (512, 1), (256, 1), "int", lambda x: x.reshape(-1, 256).cumsum(1)),
    _Case("Tiled matrix product", "multiply", (8, 8), (16, 16), "float", _square),
)
# Oclgrind would need several minutes for this case.
_LARGE_PRODUCT = _Case("512 cubed", "multiply", (32, 32), (16, 16), "float", _square)


def _measure_cpu_seconds(command: _Command) -> float:
    """Returns the minimum of several runs, since system load only adds time."""

    def get_child_cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    times = []
    for _ in range(_RUNS):
        start = get_child_cpu_seconds()
        run_command(*command)
        times.append(get_child_cpu_seconds() - start)
    return min(times)


def _check_result(tool: str, case: _Case, result: _Array, expected: _Array) -> None:
    if not np.array_equal(result, expected):
        raise BenchError(f"{tool} gives a wrong result for '{case.kernel}'")


def _time_oclgrind(case: _Case, expected: _Array, directory: Path) -> float:
    script = directory / "kernel.sim"
    # Oclgrind gets one worker thread, since more would add to its CPU time.
    command: _Command = ["oclgrind-kernel", "--data-races", "--num-threads", "1", script]

    def write_script(output: str) -> None:
        sizes = [blocks * threads for blocks, threads in zip(case.grid, case.block, strict=True)]
        script.write_text(
            f"{_SOURCE}\n{case.kernel}\n{sizes[0]} {sizes[1]} 1\n"
            f"{case.block[0]} {case.block[1]} 1\n"
            f"<size={4 * case.threads} {case.element}>\n"
            f"{' '.join(map(str, case.generate_input().astype(int)))}\n"
            f"<size={4 * expected.size} {case.element} fill=0 {output}>\n"
        )

    write_script("dump")
    printed = re.findall(r"\] = (\S+)", run_command(*command))
    _check_result("Oclgrind", case, np.array(printed, float), expected)
    write_script("")
    return _measure_cpu_seconds(command)


def _compile_opencl(directory: Path) -> Path:
    ir = directory / "kernels.ll"
    run_command("clang", "--target=spir64", "-O3", "-S", "-emit-llvm", _SOURCE, "-o", ir)
    return ir


def _time_gpusafe(ir: Path, case: _Case, expected: _Array, directory: Path) -> float:
    shape = expected.shape if ir.stem == _MLIR_SOURCE.stem else (-1,)
    elements = case.generate_input()
    np.save(directory / "input.npy", elements.reshape(shape))
    np.save(directory / "output.npy", np.zeros(expected.size, elements.dtype).reshape(shape))
    command: _Command = ["gpusafe", "run", ir, "--kernel", case.kernel, "--save", directory]
    command += [f"--grid={case.grid[0]},{case.grid[1]}", f"--block={case.block[0]},{case.block[1]}"]
    seconds = _measure_cpu_seconds([*command, directory / "input.npy", directory / "output.npy"])
    _check_result(
        "gpusafe run", case, np.load(directory / "arg1.npy").flatten(), expected.flatten()
    )
    return seconds


def _time_large_product(directory: Path) -> str:
    ptx = directory / _MLIR_SOURCE.with_suffix(".ptx").name
    run_command("gpusafe", "compile", _MLIR_SOURCE, "--target", "sm_90", "-o", ptx)
    expected = _square(_LARGE_PRODUCT.generate_input())
    inputs = {"LLVM IR": _compile_opencl(directory), "MLIR": _MLIR_SOURCE, "PTX": ptx}
    rows = [
        [language, f"{_time_gpusafe(path, _LARGE_PRODUCT, expected, directory):.2f} s"]
        for language, path in inputs.items()
    ]
    return markdown.format_table([f"Tiled matrix product, {_LARGE_PRODUCT.title}", "Time"], rows)


def compare_with_oclgrind() -> str:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        ir = _compile_opencl(directory)
        for case in _CASES:
            expected = case.reference(case.generate_input()).flatten()
            theirs = _time_oclgrind(case, expected, directory)
            ours = _time_gpusafe(ir, case, expected, directory)
            times = [f"{theirs:.2f} s", f"{ours:.2f} s", f"{theirs / ours:.0f}"]
            rows.append([case.title, f"{case.threads:,}", *times])
        header = ["Kernel", "Threads", "Oclgrind", "gpusafe run", "Ratio"]
        return markdown.format_table(header, rows) + "\n\n" + _time_large_product(directory)
