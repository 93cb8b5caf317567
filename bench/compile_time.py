"""Wall time from MLIR or LLVM IR to assembly."""

import os
import re
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import cuda, markdown, measure, paths, python_calls, stock
from bench.targets import GFX942, SM_90, Family, Target
from bench.tools import run_command

_DECODER = ("bitpacked_decode",)
_MIXED = ("bitpacked_decode", "warp_softmax", "d3d9_lighting")
# The examples that an input repeats, its kernels, and the kernels in each gpu.module.
_INPUTS = {
    "One decoder": (_DECODER, 1, 1),
    "200 decoders, a module each": (_DECODER, 200, 1),
    "200 decoders in one module": (_DECODER, 200, 200),
    "120 examples in one module": (_MIXED, 120, 120),
}
# The flags with which clang emits the LLVM IR.
_CUB_INPUTS: dict[str, list[str]] = {
    "CUB, as LLVM IR": [],
    "CUB, with line tables": ["-gline-tables-only"],
}
_RUNS = 9


def _generate_source(examples: tuple[str, ...], size: int, per_module: int) -> str:
    """Helpers are inlined where MLIR can, so that each copy of a kernel has its own guards."""
    flags = ["--inline", "--symbol-dce", "--mlir-print-local-scope"]
    text = "".join(
        run_command("mlir-opt", *flags, paths.EXAMPLES / f"{name}.mlir") for name in examples
    )
    helpers, kernels = (
        re.findall(rf"^    {dialect}\.func .*?^    }}\n", text, re.MULTILINE | re.DOTALL)
        for dialect in ("func", "gpu")
    )
    copies = [kernels[n % len(kernels)].replace("func @", f"func @k{n}_") for n in range(size)]
    return "".join(
        f"gpu.module @m{n} {{\n{''.join(helpers + copies[n : n + per_module])}}}\n"
        for n in range(0, size, per_module)
    )


def _get_stock_pipeline(target: Target, our_assembly: str) -> str:
    if target.family is Family.NVIDIA:
        ptx = measure.get_ptx_feature(our_assembly)
        options = f"cubin-chip={target.cpu} cubin-features={ptx} cubin-format=isa opt-level=3"
        return f"--gpu-lower-to-nvvm-pipeline={options}"
    # MLIR 22 has no ready-made pipeline for AMD.
    attach = f"rocdl-attach-target{{chip={target.cpu} O=3}}"
    passes = f"{stock.get_conversion_passes(target)},{attach},gpu-module-to-binary{{format=isa}}"
    return f"--pass-pipeline=builtin.module({passes})"


def _create_mlir_calls(source: Path, target: Target) -> list[Callable[[], object]]:
    """Returns the call of stock first, then ours."""
    gpusafe = python_calls.import_package()
    ours: list[str | Path] = ["gpusafe", "compile", source, "--target", target.cpu]
    dialect = "nvvm" if target.family is Family.NVIDIA else "rocdl"
    pipeline = f"--gpusafe-lower-to-{dialect}=chip={target.cpu} format=isa"
    return [
        partial(run_command, "mlir-opt", _get_stock_pipeline(target, run_command(*ours)), source),
        partial(run_command, *ours),
        partial(run_command, *ours, "--threads=1"),
        partial(run_command, "gpusafe-opt", "--gpusafe-check", pipeline, source),
        partial(gpusafe.compile, source, target.cpu),
    ]


def _create_llvm_calls(source: Path, target: Target) -> list[Callable[[], object]]:
    """Stock passes bitcode from `opt` to `llc`, which is faster than textual IR."""
    ours: list[str | Path] = ["gpusafe", "compile", source, "--target", target.cpu]
    flags = ["-O3", f"-mcpu={target.cpu}", f"-mattr={measure.get_ptx_feature(run_command(*ours))}"]
    optimized = source.with_suffix(".bc")

    def stock_result() -> None:
        run_command("opt", *flags, source, "-o", optimized)
        run_command("llc", *flags, optimized, "-o", "-")

    return [stock_result, partial(run_command, *ours), partial(run_command, *ours, "--threads=1")]


def _measure_row(calls: list[Callable[[], object]], target: Target) -> list[str]:
    """The calls are interleaved, so that a change in system load affects them equally."""
    rounds = [[timeit.timeit(call, number=1) for call in calls] for _ in range(_RUNS)]
    stock_result, *ours = map(min, zip(*rounds, strict=True))
    times = (f"{1000 * seconds:,.0f} ms" for seconds in (stock_result, ours[0]))
    return [target.cpu, *times, *(f"{stock_result / seconds:.2f}" for seconds in ours)]


def measure_wall_times() -> str:
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        for title, shape in _INPUTS.items():
            source = Path(directory, "kernels.mlir")
            source.write_text(_generate_source(*shape))
            rows += [
                [title, *_measure_row(_create_mlir_calls(source, target), target)]
                for target in (SM_90, GFX942)
            ]
        for title, flags in _CUB_INPUTS.items():
            source = Path(directory, "cub.ll")
            cub = paths.SOURCES / "cub_device.cu"
            source.write_text(cuda.emit_device_ir(cub, SM_90.cpu, *flags))
            rows.append([title, *_measure_row(_create_llvm_calls(source, SM_90), SM_90), "", ""])
    header = ["Input", "Target", "Stock", "Ours", "Ratio", "One thread", "`gpusafe-opt`", "Python"]
    table = markdown.format_table(header, rows)
    return f"{table}\n\nThe least wall time of {_RUNS} runs, on {os.cpu_count()} cores."
