"""Whole kernels on sm_90 from three compilers: nvcc, stock clang and LLVM, and ours."""

from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from bench import corpus, cuda, markdown, measure, paths, stock
from bench.corpus import Size
from bench.targets import SM_90
from bench.tools import BenchError, run_command

_LISTED_RATIO = 1.25


class _Sizes(NamedTuple):
    nvcc: Size
    stock: Size
    ours: Size

    @property
    def nvcc_ratio(self) -> float:
        return self.nvcc.instructions / self.ours.instructions

    @property
    def stock_ratio(self) -> float:
        return self.stock.instructions / self.ours.instructions


def _measure(source: Path, example: Path | None = None) -> dict[str, _Sizes]:
    """GpuSafe compiles `example`, the MLIR equivalent of `source`, or else clang's IR."""
    nvcc_ptx = cuda.emit_nvcc_ptx(source, SM_90.cpu)
    llvm_ir = cuda.emit_device_ir(source, SM_90.cpu)
    text = example.read_text() if example else llvm_ir
    our_ptx = run_command(
        "gpusafe", "compile", "-", "--target", SM_90.cpu, "--no-optimize-kernels", stdin=text
    )
    stock_ptx = stock.compile_ir(llvm_ir, SM_90, measure.get_ptx_feature(our_ptx))
    builds = [corpus.measure_kernel_sizes(ptx, SM_90) for ptx in (nvcc_ptx, stock_ptx, our_ptx)]
    if any(build.keys() != builds[0].keys() for build in builds):
        raise BenchError(f"{source}: the three compilers emit different kernels")
    return {name: _Sizes(*(build[name] for build in builds)) for name in builds[0]}


def _format_row(label: str, kernels: Sequence[_Sizes]) -> list[str]:
    builds = list(zip(*kernels, strict=True))
    instructions = (sum(size.instructions for size in build) for build in builds)
    registers = (sum(size.registers or 0 for size in build) / len(build) for build in builds)
    return [
        f"`{label}`",
        str(len(kernels)),
        " / ".join(map(str, instructions)),
        " / ".join(f"{mean:.0f}" for mean in registers),
        f"{geometric_mean(kernel.nvcc_ratio for kernel in kernels):.2f}",
        f"{geometric_mean(kernel.stock_ratio for kernel in kernels):.2f}",
    ]


def _format_totals(other: str, ratios: Sequence[float]) -> str:
    shorter, longer = sum(ratio > 1 for ratio in ratios), sum(ratio < 1 for ratio in ratios)
    return (
        f"Of {len(ratios)} kernels, ours is shorter than {other} in {shorter} and longer in "
        f"{longer}; the mean ratio is {geometric_mean(ratios):.2f}."
    )


def compare_with_nvcc() -> str:
    files: dict[str, dict[str, _Sizes]] = {}
    for cuda_reference in sorted(paths.CUDA_REFERENCES.glob("*.cu")):
        example = paths.EXAMPLES / f"{cuda_reference.stem}.mlir"
        files[example.name] = _measure(cuda_reference, example)
    for directory in (paths.EXAMPLES, paths.SOURCES):
        files |= {source.name: _measure(source) for source in sorted(directory.glob("*.cu"))}

    kernels = [(f"{file}: {name}", sizes) for file in files for name, sizes in files[file].items()]
    header = ["Input", "Kernels", "Instructions", "Registers", "nvcc / ours", "Stock / ours"]
    parts = [
        "Static counts of SASS, as nvcc / stock / ours: a file's sum of instructions, and its mean"
        " of registers.",
        markdown.format_table(
            header, [_format_row(file, list(files[file].values())) for file in files]
        ),
        _format_totals("nvcc", [sizes.nvcc_ratio for _, sizes in kernels]),
        _format_totals("stock", [sizes.stock_ratio for _, sizes in kernels]),
    ]
    longer_rows = [
        _format_row(name, [sizes])
        for name, sizes in kernels
        if sizes.stock_ratio < 1 or sizes.nvcc_ratio < 1 / _LISTED_RATIO
    ]
    if longer_rows:
        parts.append(f"Longer than with stock, or over {_LISTED_RATIO} times as long as with nvcc:")
        parts.append(markdown.format_table(header, longer_rows))
    return "\n\n".join(parts)
