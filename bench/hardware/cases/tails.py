"""Thread-strided reductions with 128-bit loads, beside stock's loops and CUB's."""

from dataclasses import replace

import numpy as np

from bench import cuda, paths, tail_counts, tail_kernels
from bench.hardware.suite import (
    Argument,
    Array,
    Kernel,
    Module,
    Options,
    Run,
    create_output,
    format_gpu_module,
)

_THREADS, _ROWS = 256, 4
# Odd lengths give the rows every alignment. The last is timed, on 256 million elements.
_LENGTHS = (1, 1023, 1025, 4099, 16385)
_COPIES = 4096


def _create_run(kernel: tail_kernels.Kernel, length: int, rng: np.random.Generator) -> Run:
    def get_dtype(kind: str) -> str:
        return ("float" if kind[0] == "f" else "int") + kind[1:]

    # Sums of small integers are exact in any order.
    data = rng.integers(-30, 30, (2, _ROWS * length)).astype(get_dtype(kernel.loop.element))
    totals = create_output(_ROWS * _THREADS, get_dtype(kernel.result), rank=1)
    is_grid = "grid" in kernel.distribution
    count = np.int64(length * (_ROWS if is_grid else 1))
    # A larger grid would give each block other elements.
    copies = _COPIES if length == _LENGTHS[-1] and not is_grid else 0
    return Run(_ROWS, _THREADS, [*(Array(row, rank=1) for row in data), totals, count], copies)


def create_modules(options: Options) -> list[Module]:
    rng = options.create_rng()
    text = format_gpu_module(
        *(kernel.generate_row_kernel(_THREADS, 32) for kernel in tail_counts.KERNELS)
    )
    kernels = [
        Kernel(kernel.name, [_create_run(kernel, length, rng) for length in _LENGTHS])
        for kernel in tail_counts.KERNELS
    ]
    # The launch of sum_f32_block, with bare pointers.
    timed = kernels[0].runs[-1]
    values, _, totals, length = timed.arguments
    assert isinstance(values, Array) and isinstance(totals, Array)
    arguments: list[Argument] = [replace(values, rank=None), replace(totals, rank=None), length]
    cub = Kernel("row_sum", [replace(timed, arguments=arguments)], "sum_f32_block, with CUB")
    source = cuda.emit_device_ir(paths.SOURCES / "tails" / "row_sum.cu", options.target)
    return [
        Module("strided", text, kernels),
        Module("cub_rows", source, [cub], ".ll", ours=["ours"], is_third_party=True),
    ]
